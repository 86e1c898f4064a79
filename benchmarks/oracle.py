"""The oracle's cost, beside `evaluate`, the batch env, OpenSpiel's C++ and plain play. One core.

    python benchmarks/oracle.py

Times are processor time, the median of several runs after a warm-up. OpenSpiel gets the 12-card game as a
tree through `load_efg_game`, so no Python runs in its loops. Intervals are compared at equal time: a
sampler's half-width is scaled by the root of the seconds that it took, fitting its model included.
"""

import functools
import math
import os

os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"

import numpy as np
import pyspiel
from hit_me_openspiel import GAME, median_seconds, seconds
from open_spiel.python.algorithms.gambit import export_gambit

import handzoo
from handzoo.envs import chopsticks_v0, hit_me_v0
from handzoo.envs.openspiel import load_game
from handzoo.evaluation import matches

STATES = 4096
DEALS = 100_000


def beside_evaluate() -> None:
    print("| game | `evaluate`, s | `payoffs`, s | `best_response`, s |\n| --- | --- | --- | --- |")
    for game, repeats in [
        (handzoo.game("chopsticks"), 9),
        (handzoo.game("hit_me", max_hits=1), 5),
        (handzoo.game("hit_me", players=3), 1),
        (handzoo.game("hit_me"), 1),
    ]:
        calls = [
            functools.partial(handzoo.evaluate, "lookahead", game, baselines=False),
            functools.partial(handzoo.payoffs, ["lookahead"] * game.players, game),
            functools.partial(handzoo.best_response, "lookahead", game),
        ]
        for call in calls:
            call(effort=0.01)
        times = [float(np.median([seconds(call) for _ in range(repeats)])) for call in calls]
        print(f"| {game} | {' | '.join(f'{time:.3g}' for time in times)} |", flush=True)


def beside_the_batch() -> None:
    print("\n| ns a state | `batch_env` | `game.step` | `sample_states` |\n| --- | --- | --- | --- |")
    for module in (chopsticks_v0, hit_me_v0):
        batch = module.batch_env(STATES, seed=0)
        game = batch.game
        step = batch.reset()
        states = batch.state
        actions = step.action_mask.argmax(axis=1)

        def batch_step(batch=batch, states=states, actions=actions) -> float:
            batch.state = states
            return seconds(lambda: batch.step(actions))

        times = [
            float(np.median([batch_step() for _ in range(200)])),
            median_seconds(functools.partial(game.step, states, actions), 200),
            median_seconds(functools.partial(handzoo.sample_states, step.observation, game, seed=0), 200),
        ]
        print(f"| {game} | {' | '.join(f'{time / STATES * 1e9:.0f}' for time in times)} |")


def beside_openspiel() -> None:
    tree = pyspiel.load_efg_game(export_gambit(load_game(GAME)))
    uniform = pyspiel.UniformRandomPolicy(tree)
    root = tree.new_initial_state()
    print("\n| 12 cards, one hit | OpenSpiel's C++, s | handzoo, s | ratio |\n| --- | --- | --- | --- |")
    for name, theirs, ours in [
        (
            "payoffs",
            lambda: pyspiel.expected_returns(root, uniform, -1, True)[0],
            lambda: handzoo.payoffs(["random"] * 2, GAME)[0].value,
        ),
        (
            "best_response",
            lambda: pyspiel.TabularBestResponse(tree, 0, uniform).value_from_state(root),
            lambda: handzoo.best_response("random", GAME).value.value,
        ),
    ]:
        assert math.isclose(theirs(), ours(), abs_tol=1e-9)
        slow, quick = median_seconds(theirs, 5), median_seconds(ours, 200)
        print(f"| `{name}` | {slow:.3f} | {quick:.5f} | {slow / quick:,.0f} |")


def beside_plain_play() -> None:
    game = handzoo.game("hit_me")
    print("\n| player_0, player_1 | plain ± | s | `payoffs` ± | s | narrower at equal time |")
    print("| --- | --- | --- | --- | --- | --- |")
    for names in (["lookahead", "rule_of_thumb"], ["lookahead", "solved"], ["solved", "solved"]):
        table = [handzoo.agents.load(name, game) for name in names]
        found = []

        def plain(deals=DEALS, table=table, found=found) -> None:
            found.append(matches.estimate(matches.play(game, table, deals, 0)[:, 0], game.return_range))

        def cancelled(effort=1.0, names=names, found=found) -> None:
            found.append(handzoo.payoffs(names, game, effort=effort)[0])

        plain(100)
        cancelled(0.01)
        times = [seconds(plain), seconds(cancelled)]
        widths = [figure.high - figure.value for figure in found[2:]]
        gain = widths[0] / widths[1] * math.sqrt(times[0] / times[1])
        cells = [f"{width:.4f} | {time:.2f}" for width, time in zip(widths, times, strict=True)]
        print(f"| {', '.join(names)} | {' | '.join(cells)} | {gain:.1f} |")


if __name__ == "__main__":
    beside_the_batch()
    beside_openspiel()
    beside_plain_play()
    beside_evaluate()
