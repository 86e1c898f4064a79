"""One game between a person at the terminal and an agent."""

import sys

import numpy as np

from handzoo import agents
from handzoo.cli.advisors.base import Advisor, Decision
from handzoo.cli.output import say
from handzoo.envs.base.catalog import CATALOG, part
from handzoo.envs.base.game import Game
from handzoo.envs.base.line_up import LineUp
from handzoo.envs.base.replies import find_move
from handzoo.envs.base.seats import seat_name
from handzoo.evaluation.matches import step

HINT, QUIT = "hint", "quit"


class GameLoop:
    def __init__(self, game: Game, against: str, seat: int, seed: int | None) -> None:
        self._game, self._against, self._seat = game, against, seat
        self._states = game.new_states(1, seed)
        # A stream of its own, so that the opponents' choices say nothing about the cards.
        self._dice = np.random.default_rng(seed).spawn(1)[0]
        self._opponent = LineUp([agents.load(against, game)] * game.players, 1)
        self._opponent.begin(np.arange(1), self._dice.random)
        self._advisor: Advisor = part(CATALOG[game.id].advisor)(game)
        self._returns = np.zeros(game.players)
        self._decisions: list[Decision] = []

    def run(self) -> None:
        """Raises EOFError if the person leaves early."""
        rivals = f", against {self._against}" if self._game.players > 1 else ""
        say(f"{self._game}: you are {seat_name(self._seat)}{rivals}.")
        say(f"Type a move or its number, ? for a {HINT}, or q to {QUIT}.")
        while self._take_turn():
            pass
        say(f"\n{self._game.describe(self._states[0], self._seat)}\n\n{self._result()}\n")
        say(self._advisor.review(self._decisions))

    def _take_turn(self) -> bool:
        """False once the game is over for the person."""
        before, mover = self._states, int(self._states["to_move"][0])
        if mover == self._seat:
            action = self._ask()
            self._decisions.append(Decision(before, action))
        else:
            action = int(
                self._opponent.act(*self._game.encode(before), [0], [mover], self._dice.random(1))[0]
            )
        who = "You" if mover == self._seat else seat_name(mover)
        self._states, rewards, is_over = step(self._game, before, np.array([action]))
        self._returns += rewards[0]
        words, news = (
            self._game.describe_action(before[0], action),
            self._advisor.news(before[0], self._states[0]),
        )
        say(f"{who}: {words}{news}")
        return not (is_over[0] or self._game.modules.logic.is_out(self._states[0], self._seat))

    def _ask(self) -> int:
        state, legal = self._states[0], np.flatnonzero(self._game.encode(self._states)[1][0]).tolist()
        moves: dict[str, int] = {self._game.describe_action(state, action): action for action in legal}
        say(f"\n{self._game.describe(state, self._seat)}")
        say("\n".join(f"  {number:>2}) {words}" for number, words in enumerate(moves, 1)))
        while (choice := _choice(_read_line(), list(moves))) not in moves:
            if choice == QUIT:
                raise EOFError
            numbers = f"a number from 1 to {len(moves)}" if len(moves) > 1 else "1"
            advice = f"Type {numbers}, ? for a {HINT}, or q to {QUIT}."
            say(self._advisor.hint(self._states) if choice == HINT else choice or advice)
        return moves[choice]

    def _result(self) -> str:
        own, best = self._returns[self._seat], self._returns.max()
        if self._game.players == 1:
            return f"Your score is {own:zg}."
        if own < best - 1e-6:
            return "You lose."
        if self._states["truncated"][0]:
            return "The move limit is reached, and nobody has won."
        return "You win!" if (self._returns > best - 1e-6).sum() == 1 else "You tie for first place."


def _read_line() -> str:
    print("Your move: ", end="", flush=True)
    # As bytes, so that a key that is not valid text is only a wrong key.
    line = sys.stdin.buffer.readline()
    if not line:
        raise EOFError
    if not sys.stdin.isatty():
        say()
    return line.decode(sys.stdin.encoding, "replace")


def _choice(typed: str, moves: list[str]) -> str:
    """The move, HINT or QUIT that was meant by a number, by the start of its words, or in a sentence.

    Or else a question, if it could be several moves; or else nothing.
    """
    text = " ".join(typed.lower().split())
    exact = {"?": HINT, **{str(number): words for number, words in enumerate(moves, 1)}}
    exact |= {words: words for words in moves}
    begun = [words for words in (*moves, HINT, QUIT) if text and words.startswith(text)]
    meant = sorted(words for words in begun if words in moves) or begun
    return exact.get(text) or " or ".join(meant) + "?" * (len(meant) > 1) or find_move(text, moves) or ""
