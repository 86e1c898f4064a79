"""Decisions per second of the envs on one core, beside their peers.

    pip install ".[render,openspiel,jax]" pgx
    python benchmarks/env_speed.py [--pgx-python PYTHON]

`--pgx-python` names the Python of another environment that has Pgx. The process pins itself, and
so JAX too, to one core (Linux). Every figure is the best of several passes after a warm-up, so compilation is
left out, and includes each decision's observation and mask.

- Single games play random legal moves in the usual loop, choosing and resetting included. OpenSpiel's
  observation and mask are made into arrays, as ours are, and the same plain Python chooses from both.
- Batches replay random legal actions that were chosen beforehand, from games already in progress.
- The floor allocates and fills arrays of the shapes that a step returns, and does nothing else.
"""

import argparse
import functools
import json
import os
import random
import subprocess
import sys
import time
from pathlib import Path

import gymnasium
import numpy as np
import pettingzoo
import pyspiel

from handzoo.envs import chopsticks_v0, hit_me_v0
from handzoo.envs.base.policy import sample_actions

GAMES = {"Chopsticks": (chopsticks_v0, "tic_tac_toe"), "Hit Me": (hit_me_v0, "leduc_holdem")}
SIZES = (1024, 4096, 16384)
GROWTH = (1_000, 10_000, 100_000, 1_000_000)
VARIANTS = [
    ("Chopsticks", {"nubs": True, "zombies": True}),
    ("Chopsticks", {"players": 4}),
    ("Hit Me", {"players": 4, "mode": "match"}),
]
PASSES = 5
TURNS = 3
EITHER = np.ones(2, np.int8)


def best_rate(work, prepare=lambda: None):
    """`work` returns the number of decisions that it made."""
    rates = []
    for _ in range(PASSES + 1):
        prepare()
        began = time.perf_counter()
        rates.append(work() / (time.perf_counter() - began))
    return max(rates[1:])


def in_turns(*measures):
    """Each measure's best result. They take turns, so that a slow spell of the machine favours none."""
    results = [[measure() for measure in measures] for _ in range(TURNS)]
    return [max(column) for column in zip(*results, strict=True)]


def by_the_space(env, agent, mask):
    return env.action_space(agent).sample(mask)


def by_plain_python(env, agent, mask):
    return random.choice([action for action, is_legal in enumerate(mask.tolist()) if is_legal])


def play_pettingzoo(env, choose, games=200):
    decisions = 0
    for _ in range(games):
        env.reset()
        for agent in env.agent_iter():
            observation, _, terminated, truncated, _ = env.last()
            if terminated or truncated:
                env.step(None)
            else:
                env.step(choose(env, agent, observation["action_mask"]))
                decisions += 1
    return decisions


def play_openspiel(game, games=500):
    decisions = 0
    for _ in range(games):
        state = game.new_initial_state()
        while not state.is_terminal():
            if state.is_chance_node():
                state.apply_action(random.choice(state.legal_actions()))
            else:
                np.array(state.observation_tensor(), np.float32)
                state.apply_action(by_plain_python(None, None, np.array(state.legal_actions_mask(), np.int8)))
                decisions += 1
    return decisions


class Replay:
    """A batch in mid-play, and the actions of its next steps."""

    def __init__(self, module, size, **flags):
        self.batch = module.batch_env(size, seed=0, **flags)
        rng = np.random.default_rng(0)
        step = self.batch.reset()
        for _ in range(min(30, 8_000_000 // size)):
            step = self.batch.step(sample_actions(step.action_mask, rng))
        self.start = self.batch.state
        self.actions = []
        for _ in range(max(3, min(100, 1_400_000 // size))):
            self.actions.append(sample_actions(step.action_mask, rng))
            step = self.batch.step(self.actions[-1])
        arrays = [
            step.observation,
            step.action_mask,
            step.player,
            step.rewards,
            step.terminated,
            step.truncated,
        ]
        self.array_bytes = [array.nbytes for array in arrays]
        self.decisions = size * len(self.actions)

    def rate(self, read_finals=False):
        def work():
            for actions in self.actions:
                step = self.batch.step(actions)
                if read_finals:
                    _ = step.final_observation
            return self.decisions

        return best_rate(work, functools.partial(setattr, self.batch, "state", self.start))

    def floor(self):
        def work():
            for _ in self.actions:
                arrays = [np.empty(size, np.uint8) for size in self.array_bytes]
                for array in arrays:
                    array.fill(1)
            return self.decisions

        return best_rate(work)


def table(title, header, rows):
    print(f"\n### {title}\n")
    for row in [header, ["---"] * len(header), *rows]:
        print(
            "|",
            " | ".join(cell if isinstance(cell, str) else f"{cell:,.0f}" for cell in row),
            "|",
            flush=True,
        )


def play_gymnasium(env, steps=3000):
    observation, _ = env.reset()
    for _ in range(steps):
        mask = observation["action_mask"] if isinstance(observation, dict) else EITHER
        observation, _, terminated, truncated, _ = env.step(by_plain_python(env, None, mask))
        if terminated or truncated:
            observation, _ = env.reset()
    return steps


def rates_of(*works):
    return in_turns(*(functools.partial(best_rate, work) for work in works))


def single_games():
    stock = pettingzoo.make("aec", "classic/tictactoe-v3")
    for (name, (module, _)), peer in zip(GAMES.items(), ("tic_tac_toe", "leduc_poker"), strict=True):
        plain, sampled, spiel, zoo = rates_of(
            functools.partial(play_pettingzoo, module.env(), by_plain_python),
            functools.partial(play_pettingzoo, module.env(), by_the_space),
            functools.partial(play_openspiel, pyspiel.load_game(peer)),
            functools.partial(play_pettingzoo, stock, by_the_space, 30),
        )
        yield f"{name} `env()`, plain Python", plain, f"OpenSpiel's C++ `{peer}`", f"{plain / spiel:.2f}"
        yield "the same, `action_space.sample`", sampled, "PettingZoo's tic-tac-toe", f"{sampled / zoo:.1f}"
        make = functools.partial(gymnasium.make, f"handzoo/{name.replace(' ', '')}-v0")
        envs = make(), make(opponent="solved"), gymnasium.make("CartPole-v1")
        easy, hard, pole = rates_of(*(functools.partial(play_gymnasium, env, 1000) for env in envs))
        yield f"{name} in Gymnasium, against `random`", easy, "`CartPole-v1`", f"{easy / pole:.2f}"
        yield "the same, against `solved`", hard, "the row above", f"{hard / easy:.2f}"


def pgx_at_best_size(pgx_python, game):
    command = [pgx_python, Path(__file__).with_name("pgx_speed.py"), game]
    return json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)


def ours_at_best_size(module):
    return max((Replay(module, size).rate(), size) for size in SIZES)


def batches(pgx_python):
    for name, (module, peer_name) in GAMES.items():
        (peer, peer_size), (in_jax, jax_size), (rate, size), at_4096 = in_turns(
            functools.partial(pgx_at_best_size, pgx_python, peer_name),
            functools.partial(pgx_at_best_size, sys.executable, module.env().game.name),
            functools.partial(ours_at_best_size, module),
            Replay(module, 4096).rate,
        )
        [with_finals] = in_turns(functools.partial(Replay(module, size).rate, read_finals=True))
        yield f"{name} `batch_env`", size, rate, f"{rate / peer:.1f}"
        yield "the same, reading `final_observation`", size, with_finals, f"{with_finals / peer:.1f}"
        yield "the same, not reading it", 4096, at_4096, f"{at_4096 / peer:.1f}"
        yield f"{name} `jax_env`", jax_size, in_jax, f"{in_jax / peer:.2f}"
        yield f"Pgx `{peer_name}`", peer_size, peer, "1.0"


def growth():
    cases = [(name, {}, size) for name in GAMES for size in GROWTH] + [(*case, 4096) for case in VARIANTS]
    for name, flags, size in cases:
        replay = Replay(GAMES[name][0], size, **flags)
        cost = 1e9 / replay.rate()
        floor = 1e9 / replay.floor()
        yield str(replay.batch.game), size, f"{cost:.1f}", f"{floor:.1f}", f"{cost / floor:.1f}"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--pgx-python", default=sys.executable)
    arguments = parser.parse_args()
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    table("One game", ["env", "steps/s", "peer", "ratio"], single_games())
    table("Batches", ["env", "games", "decisions/s", "times Pgx"], batches(arguments.pgx_python))
    table("Cost by size", ["game", "envs", "ns a decision", "floor, ns", "times the floor"], growth())
