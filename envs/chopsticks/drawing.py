"""Chopsticks as a picture: a raised finger for each point, curled for a half, and no hand when it is dead."""

import math

import numpy as np

from handzoo.envs.base.seats import seat_name
from handzoo.envs.chopsticks.game import Chopsticks
from handzoo.envs.render.canvas import CHALK, FAINT, GOLD, Canvas, Point, SeatPanels
from handzoo.envs.render.modes import Frame

SKIN = "#f4c28f"
CREASE = "#a8683a"
NAIL = "#fde9d8"
SHADOW = "#102e26"
SLEEVES = ("#5aa9e6", "#ef6f6c", "#b892ff", "#f9a03f", "#7bd389", "#f49fbc", "#4ecdc4", "#d9d9d9")

WIDEST_ROW = 1300
PANEL_HEIGHT = 250
KNUCKLES = 118  # From the top of a panel, as is the wrist.
WRIST = 192
FINGER_LENGTH = 68
THUMB_ROOM = 38


def draw(game: Chopsticks, state: np.void, viewer: int | None, scale: int) -> Frame:
    """One state. Nothing is hidden, so every viewer sees the same."""
    palm = math.prod(_knuckles(game.fingers))
    width = 2 * (palm + THUMB_ROOM) + 64
    rows = math.ceil(game.players / max(WIDEST_ROW // width, 1))
    panels = SeatPanels(game.players, math.ceil(game.players / rows), (width, PANEL_HEIGHT), scale)
    is_over = state["terminated"] or state["truncated"]
    for seat, pair in enumerate(state["hands"][: game.players].tolist()):
        is_to_move = seat == state["to_move"] and not is_over
        panels.open_panel(seat, is_to_move)
        name = seat_name(seat) if any(pair) else f"{seat_name(seat)} is out"
        panels.text(GOLD if is_to_move else CHALK if any(pair) else FAINT, name, (width / 2, 22), 24)
        left, top = panels.origin
        for units, inward in zip(pair, (1, -1), strict=True):
            panels.origin = left + width / 2 - inward * (THUMB_ROOM + 6 + palm / 2), top
            if units:
                _hand(panels, units / game.rules.point, game.fingers, inward)
            _sleeve(panels, SLEEVES[seat], game.describe_hand(units))
    return panels.frame()


def _knuckles(fingers: int) -> tuple[int, float]:
    """How many fingers stand beside the thumb, and how thick they are. A small game keeps a whole hand."""
    count = max(fingers - 1, 4)
    return count, min(max(110 / count, 8), 19)


def _hand(canvas: Canvas, points: float, fingers: int, inward: int) -> None:
    """A hand centred on the origin, with its thumb towards `inward`. The thumb is raised last."""
    count, thickness = _knuckles(fingers)
    palm = count * thickness
    for finger in reversed(range(count)):
        offset = (count - 1) / 2 - finger
        # The middle finger is the longest, and the others fan out from it.
        shortfall = abs(finger - (count - 1) / 2.6) / count
        base = (inward * offset * thickness, KNUCKLES + 4)
        lean = inward * offset / count * 0.42
        _finger(canvas, base, lean, FINGER_LENGTH * (1 - 0.75 * shortfall**2), thickness, points - finger)
    _finger(canvas, (inward * (palm / 2 - 4), WRIST - 32), inward * 0.8, 50, 20, points - count)
    canvas.box(CREASE, (-palm / 2 - 1, KNUCKLES + 8, palm + 2, WRIST - KNUCKLES - 4), 26)
    canvas.box(CREASE, (-palm / 2 - 1, KNUCKLES + 4, palm + 2, 36))
    canvas.box(SKIN, (-palm / 2 + 1, KNUCKLES + 8, palm - 2, WRIST - KNUCKLES - 6), 24)
    canvas.box(SKIN, (-palm / 2 + 1, KNUCKLES + 3, palm - 2, 37))


def _finger(canvas: Canvas, base: Point, lean: float, length: float, thickness: float, left: float) -> None:
    """Raised if a whole point is `left` for it, curled for a half, and otherwise folded down."""

    def along(distance: float, aside: float = 0) -> Point:
        sine, cosine = math.sin(lean), math.cos(lean)
        return base[0] + distance * sine + aside * cosine, base[1] - distance * cosine + aside * sine

    def segment(start: Point, end: Point) -> None:
        canvas.stroke(CREASE, start, end, thickness + 2)
        canvas.stroke(SKIN, start, end, thickness - 2)

    if left >= 1:
        segment(base, along(length))
        canvas.stroke(NAIL, along(length - 5), along(length), thickness / 2)
    elif left > 0:
        hook = -math.copysign(thickness / 4, lean)
        segment(base, along(length * 0.5))
        segment(along(length * 0.5), along(length * 0.24, hook))
        canvas.stroke(NAIL, along(length * 0.29, 0.8 * hook), along(length * 0.24, hook), thickness / 2)
    else:
        segment(base, along(thickness / 4))


def _sleeve(canvas: Canvas, colour: str, label: str) -> None:
    canvas.box(colour, (-29, WRIST - 2, 58, 44), 8)
    if label == "0":
        canvas.stroke(SHADOW, (-19, WRIST + 5), (19, WRIST + 5), 8)
    canvas.text(SHADOW, label, (0, WRIST + 25), 34)
