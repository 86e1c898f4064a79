"""Do payoffs and a best response cost no more than a scorecard?

Each is the scorer's own work for `lookahead`, with the solution in the cache and no baselines: the least CPU
time of a few runs.

    python benchmarks/chopsticks_oracle.py
"""

import functools
import time
import timeit

import handzoo
from handzoo.evaluation.chopsticks.exact import EXACT
from handzoo.evaluation.protocol import Request

GAMES = [{}, {"nubs": True, "zombies": True}, {"fingers": 20}, {"players": 3}, {"players": 4}]
QUESTIONS = [EXACT.score, EXACT.payoffs, functools.partial(EXACT.best_response, seat=0)]


def milliseconds(question, policy, game) -> float:
    runs = timeit.repeat(lambda: question(Request(policy, game)), timer=time.process_time, number=1, repeat=3)
    return 1000 * min(runs)


def main() -> None:
    print("| game | scorecard, ms | payoffs | best response |\n| --- | --- | --- | --- |")
    for flags in GAMES:
        game = handzoo.game("chopsticks", **flags)
        policy = handzoo.agents.load("lookahead", game)
        cells = [f"{milliseconds(question, policy, game):,.1f}" for question in QUESTIONS]
        print(f"| {game} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
