"""One game between a person at the terminal and an agent."""

import sys

import numpy as np

from handzoo.cli.advisors.base import Advisor, Decision
from handzoo.cli.output import say
from handzoo.envs.base.agent import Agent
from handzoo.envs.base.catalog import CATALOG, part
from handzoo.envs.base.game import Game
from handzoo.envs.base.line_up import LineUp
from handzoo.envs.base.replies import find_move
from handzoo.envs.base.seats import seat_name
from handzoo.evaluation.matches import step

HINT = "hint"
QUIT = "quit"
TIE = 1e-6  # Returns that are this close are equal.


class GameLoop:
    """The person sits in `seat`, and `opponent` plays every other."""

    def __init__(self, game: Game, opponent: Agent, *, seat: int, seed: int | None) -> None:
        self._game = game
        self._seat = seat
        self._states = game.new_states(1, seed)
        # A stream of its own, so that the opponents' choices say nothing about the cards.
        self._rng = np.random.default_rng(seed).spawn(1)[0]
        self._opponents = LineUp([opponent] * game.players, 1)
        self._opponents.begin(np.arange(1), self._rng.random)
        self._advisor: Advisor = part(CATALOG[game.id].advisor)(game)
        self._returns = np.zeros(game.players)
        self._decisions: list[Decision] = []

    def run(self, opponent_name: str) -> None:
        """Play to the end, and review the person's moves. Raises EOFError if the person leaves early."""
        against = f", against {opponent_name}" if self._game.players > 1 else ""
        say(f"{self._game}: you are {seat_name(self._seat)}{against}.")
        say(f"Type a move or its number, ? for a {HINT}, or q to {QUIT}.")
        while self._take_turn():
            pass
        say(f"\n{self._game.describe(self._states[0], self._seat)}\n\n{self._result()}\n")
        say(self._advisor.review(self._decisions))

    def _take_turn(self) -> bool:
        """False once the game is over for the person."""
        before = self._states
        mover = int(before["to_move"][0])
        if mover == self._seat:
            who = "You"
            action = self._ask_person()
            self._decisions.append(Decision(before, action))
        else:
            who = seat_name(mover)
            action = self._ask_opponent(mover)

        self._states, rewards, is_over = step(self._game, before, np.array([action]))
        self._returns += rewards[0]
        move = self._game.describe_action(before[0], action)
        news = self._advisor.news(before[0], self._states[0])
        say(f"{who}: {move}{news}")
        is_out = self._game.modules.logic.is_out(self._states[0], self._seat)
        return not (is_over[0] or is_out)

    def _ask_opponent(self, mover: int) -> int:
        observations, masks = self._game.encode(self._states)
        actions = self._opponents.act(observations, masks, [0], [mover], self._rng.random(1))
        return int(actions[0])

    def _ask_person(self) -> int:
        state = self._states[0]
        _, masks = self._game.encode(self._states)
        legal: list[int] = np.flatnonzero(masks[0]).tolist()
        moves = {self._game.describe_action(state, action): action for action in legal}
        say(f"\n{self._game.describe(state, self._seat)}")
        for number, words in enumerate(moves, 1):
            say(f"  {number:>2}) {words}")

        while True:
            meanings = _meanings(_read_line(), list(moves))
            if not meanings:
                numbers = f"a number from 1 to {len(moves)}" if len(moves) > 1 else "1"
                say(f"Type {numbers}, ? for a {HINT}, or q to {QUIT}.")
            elif len(meanings) > 1:
                say(f"{' or '.join(meanings)}?")
            elif meanings == [HINT]:
                say(self._advisor.hint(self._states))
            elif meanings == [QUIT]:
                raise EOFError
            else:
                return moves[meanings[0]]

    def _result(self) -> str:
        if self._game.players == 1:
            return f"Your score is {self._returns[self._seat]:zg}."
        is_first = self._returns > self._returns.max() - TIE
        if not is_first[self._seat]:
            return "You lose."
        if self._states["truncated"][0]:
            return "The move limit is reached, and nobody has won."
        return "You win!" if is_first.sum() == 1 else "You tie for first place."


def _read_line() -> str:
    print("Your move: ", end="", flush=True)
    # As bytes, so that a key that is not valid text is only a wrong key.
    line = sys.stdin.buffer.readline()
    if not line:
        raise EOFError
    if not sys.stdin.isatty():
        say()
    return line.decode(sys.stdin.encoding, "replace")


def _meanings(typed: str, moves: list[str]) -> list[str]:
    """The moves, or else HINT or QUIT, that could be meant: by number, by their start, or in a sentence."""
    text = " ".join(typed.lower().split())
    by_number = {str(number): words for number, words in enumerate(moves, 1)}
    if not text:
        return []
    if text == "?":
        return [HINT]
    if text in by_number:
        return [by_number[text]]
    if text in moves:
        return [text]
    for choices in (moves, [HINT, QUIT]):
        if begun := sorted(words for words in choices if words.startswith(text)):
            return begun
    named = find_move(text, moves)
    return [named] if named else []
