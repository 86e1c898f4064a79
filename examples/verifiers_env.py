"""A verifiers environment in which one model plays both seats of either game. Needs [text].

Each seat's trace gets the game's return as its reward, and the mean regret of its moves as a metric.

    pip install -r examples/requirements/verifiers.txt
    python examples/verifiers_env.py BASE_URL MODEL

With this folder on the path, the taskset's id is `verifiers_env`. Verifiers' own command line defaults to a
hosted server and uploads its results, so give it `--client.base-url` and `--no-push`.
"""

import asyncio
import contextlib
import itertools
import json
import sys

import openai
import textarena
import verifiers.v1 as vf

import handzoo.envs.textarena  # noqa: F401 (It registers the games.)

__all__ = ["ChatHarness", "GameEnv", "Games"]


class GamesConfig(vf.TasksetConfig):
    game: str = "handzoo/HitMe-v0"
    flags: dict = {"max_hits": 1}  # noqa: RUF012 (Pydantic copies it.)


class Deal(vf.TaskData):
    seed: int


class GameTask(vf.Task[Deal, vf.State, vf.TaskConfig]):
    pass


class Games(vf.Taskset[GameTask, GamesConfig]):
    INFINITE = True

    def load(self):
        for seed in itertools.count():
            yield GameTask(Deal(name=f"{self.config.game}#{seed}", prompt=None, seed=seed), self.config.task)


class ChatHarness(vf.Harness[vf.HarnessConfig]):
    """One request for each turn, from this process. The stock harness would install and start a program."""

    SUPPORTS_RESUME = True
    EXECUTES_CODE = False
    NEEDS_CONTAINER = False

    async def launch(self, ctx, trace, runtime, endpoint, secret, mcp_urls, data):
        messages = [{"role": message.role, "content": message.content} for message in data.prompt]
        async with openai.AsyncOpenAI(base_url=endpoint, api_key=secret) as client:
            await client.chat.completions.create(model=ctx.model, messages=messages)
        return vf.ProgramResult(exit_code=0, stdout="", stderr="")


class Seats(vf.EnvConfig):
    first: vf.AgentConfig = vf.AgentConfig(runtime=vf.SubprocessConfig())
    second: vf.AgentConfig = vf.AgentConfig(runtime=vf.SubprocessConfig())


class GameEnv(vf.Env[Seats]):
    async def run(self, task, agents):
        settings = self.config.taskset
        game = textarena.make(f"{settings.game}-raw", regret=True, **settings.flags)
        game.reset(num_players=2, seed=task.data.seed)
        regrets = ([], [])
        done = False
        async with contextlib.AsyncExitStack() as stack:
            seats = [
                await stack.enter_async_context(each.interaction(task))
                for each in (agents.first, agents.second)
            ]
            while not done:
                seat, told = game.get_observation()
                message = "\n\n".join(words for sender, words, _ in told if sender != seat)
                turn = await seats[seat].turn(message)
                if turn.terminated:
                    raise RuntimeError(f"Seat {seat} stopped early: {seats[seat].trace.errors}")
                done, info = game.step(turn.last_reply)
                if "regret" in info:
                    regrets[seat].append(info["regret"])
        returns, about = game.close()
        for seat, interaction in enumerate(seats):
            interaction.trace.record_reward("return", returns[seat])
            interaction.trace.record_metric("forfeited", float(about[seat]["invalid_move"]))
            if regrets[seat]:
                interaction.trace.record_metric("move_regret", sum(regrets[seat]) / len(regrets[seat]))


async def main(base_url, model, episodes=3):
    env = vf.load_environment(vf.resolve_env_config({"taskset": {"id": "verifiers_env"}}))
    client = vf.EvalClientConfig(base_url=base_url, api_key_var="OPENAI_API_KEY")
    context = vf.ModelContext(client=client, model=model, sampling=vf.SamplingConfig(max_tokens=24))
    async with env.serving():
        for task in itertools.islice(env.taskset.load(), episodes):
            episode = await env.run_episode(task, context)
            if not episode.ok:
                sys.exit(str(episode.errors or [trace.errors for trace in episode.traces]))
            by_seat = {each.agent.name: {"return": each.reward, **each.metrics} for each in episode.traces}
            print(json.dumps(by_seat))


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:3]))
