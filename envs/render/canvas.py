"""The shapes, colours and seat panels that games are drawn with."""

import math
from collections.abc import Iterable

import numpy as np
import pygame
from numpy.typing import NDArray

from handzoo.core.errors import HandzooError

Point = tuple[float, float]
Box = tuple[float, float, float, float]  # Left, top, width, height.

TABLE = "#17493b"
PANEL = "#1f5c4a"
ACTIVE_PANEL = "#276d58"
CHALK = "#f6f3ea"
FAINT = "#a3c7b9"
GOLD = "#ffd166"

GAP = 12
MAX_PIXELS = 64_000_000  # Drawing that many takes about 1.6 GB.
# Drawing large and shrinking smooths every edge.
_SMOOTHING = 2


class Canvas:
    """A picture to draw on. Coordinates count from `origin`, so a part can be drawn wherever it is put."""

    def __init__(self, width: float, height: float, scale: int = 1) -> None:
        self._size = (scale * math.ceil(width), scale * math.ceil(height))
        if math.prod(self._size) > MAX_PIXELS:
            largest = math.isqrt(MAX_PIXELS // (math.ceil(width) * math.ceil(height)))
            raise HandzooError(
                f"scale={scale} would draw more than {MAX_PIXELS:,} pixels. This game allows up to {largest}."
            )
        pygame.font.init()
        self._zoom = _SMOOTHING * scale
        self._surface = pygame.Surface([_SMOOTHING * side for side in self._size], depth=32)
        self._surface.fill(TABLE)
        self.origin: Point = (0, 0)

    def box(self, colour: str, box: Box, radius: float = 0, line: float = 0) -> None:
        """A rounded rectangle: filled, or else outlined with the width `line`."""
        left, top, width, height = box
        area = (*self._pixel((left, top)), self._zoom * width, self._zoom * height)
        pygame.draw.rect(self._surface, colour, area, round(self._zoom * line), round(self._zoom * radius))

    def disc(self, colour: str, centre: Point, radius: float) -> None:
        """A filled circle."""
        pygame.draw.circle(self._surface, colour, self._pixel(centre), self._zoom * radius)

    def polygon(self, colour: str, corners: Iterable[Point]) -> None:
        """A filled polygon."""
        pygame.draw.polygon(self._surface, colour, [self._pixel(corner) for corner in corners])

    def stroke(self, colour: str, start: Point, end: Point, width: float) -> None:
        """A thick line with round ends."""
        x0, y0 = start
        x1, y1 = end
        angle = math.atan2(y1 - y0, x1 - x0)
        dx = width / 2 * math.sin(angle)
        dy = -width / 2 * math.cos(angle)
        self.polygon(colour, [(x0 + dx, y0 + dy), (x1 + dx, y1 + dy), (x1 - dx, y1 - dy), (x0 - dx, y0 - dy)])
        self.disc(colour, start, width / 2)
        self.disc(colour, end, width / 2)

    def text(self, colour: str, words: str, at: Point, size: int, anchor: str = "center") -> None:
        """`anchor` is the point of the text that lies at `at`, as `pygame.Rect` names it."""
        image = pygame.font.Font(None, self._zoom * size).render(words, True, colour)
        self._surface.blit(image, image.get_rect(**{anchor: self._pixel(at)}))

    def frame(self) -> NDArray[np.uint8]:
        """The finished picture, of shape (height, width, 3)."""
        image = pygame.transform.smoothscale(self._surface, self._size)
        return np.ascontiguousarray(pygame.surfarray.array3d(image).swapaxes(0, 1))

    def _pixel(self, point: Point) -> Point:
        return self._zoom * (self.origin[0] + point[0]), self._zoom * (self.origin[1] + point[1])


class SeatPanels(Canvas):
    """A canvas with one panel for each seat, in rows, under a heading of height `top`."""

    def __init__(self, seats: int, columns: int, panel: Point, scale: int, top: float = 0) -> None:
        self._columns = columns
        self._panel = panel
        self._top = top
        width, height = panel
        rows = math.ceil(seats / columns)
        super().__init__(GAP + columns * (width + GAP), top + GAP + rows * (height + GAP), scale)

    def open_panel(self, seat: int, is_to_move: bool) -> None:
        """Draw a seat's empty panel, and move the origin to its corner."""
        row, column = divmod(seat, self._columns)
        width, height = self._panel
        self.origin = GAP + column * (width + GAP), self._top + GAP + row * (height + GAP)
        self.box(ACTIVE_PANEL if is_to_move else PANEL, (0, 0, width, height), 14)
        if is_to_move:
            self.box(GOLD, (0, 0, width, height), 14, line=2.5)
