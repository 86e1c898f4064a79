"""Our NFSP beside OpenSpiel's, on eight cards with one hit. Run with `-s` to see the figures."""

import numpy as np
import pytest
import torch
from open_spiel.python import rl_environment
from open_spiel.python.pytorch import nfsp as theirs

import handzoo
from handzoo import agents
from handzoo.agents.trained import NetworkPolicy
from handzoo.envs.openspiel import load_game
from handzoo.train import nfsp
from handzoo.train.common import neural
from handzoo.train.common.dqn import DQN
from handzoo.train.common.loop import generator
from handzoo.train.common.networks import ActorCritic
from handzoo.train.settings import NFSPSettings
from tests.train.small import Unrecorded

pytestmark = pytest.mark.slow

GAME = handzoo.game("hit_me", max_rank=2, max_hits=1)
DECISIONS, BATCH, HIDDEN, RATE, ANTICIPATION = 40_000, 128, 32, 0.003, 0.2
OURS = {"budget": DECISIONS, "num_envs": BATCH, "steps": 1, "batch_size": BATCH, "hidden": [HIDDEN]}
OURS |= {"optimizer": "adam", "learning_rate": RATE, "anticipation": ANTICIPATION, "averaging": 0.0}
OURS["epochs"] = 2  # Their two seats each make an update for as many decisions.


@pytest.fixture(scope="module")
def trained():
    kind = rl_environment.ObservationType.OBSERVATION
    env = rl_environment.Environment(load_game(GAME), observation_type=kind)
    env.seed(0)
    options = {"batch_size": BATCH, "learn_every": BATCH // 2, "min_buffer_size_to_learn": BATCH}
    options |= {"rl_learning_rate": RATE, "sl_learning_rate": RATE, "optimizer_str": "adam"}
    options |= {"epsilon_start": 0.06, "epsilon_end": 0.0, "epsilon_decay_duration": 4000}
    options |= {"update_target_network_every": 200, "epsilon_decay_schedule_str": "linear"}
    seats = [
        theirs.NFSP(seat, GAME.observation_size, 2, [HIDDEN], DECISIONS, ANTICIPATION, seed=seat, **options)
        for seat in range(2)
    ]
    decisions = 0
    with neural.torch_threads(1):
        while decisions < DECISIONS:
            step = env.reset()
            while not step.last():
                step, decisions = env.step([seats[step.current_player()].step(step).action]), decisions + 1
            for seat in seats:
                seat.step(step)
    return seats


def copied(network):
    """Into both heads."""
    model = ActorCritic(GAME, NFSPSettings.for_game(GAME, OURS), 2, generator(0))
    model.trunk[0].load_state_dict(network.model[0][0].state_dict())
    for head in (model.actor, model.critic):
        head.load_state_dict(network.model[1].state_dict())
    return model


def next_batch(buffer):
    """What their next update will draw."""
    np.random.seed(0)
    batch = buffer.sample(BATCH)
    np.random.seed(0)
    return type(batch)(*map(torch.tensor, batch))


def test_both_reach_about_the_same_exploitability_and_give_the_same_losses(trained):
    table = agents.by_seat([NetworkPolicy(copied(seat._avg_network).policy().network) for seat in trained])
    gaps = [
        handzoo.evaluate(agent, GAME, baselines=False).scores.figures["exploitability"].value
        for agent in (nfsp.learn(GAME, OURS, 0, Unrecorded()), table)
    ]
    print(f"ours {gaps[0]:.4f}, OpenSpiel's {gaps[1]:.4f}")
    assert max(gaps) < 0.218 / 3  # A third of `random`'s.
    assert abs(gaps[0] - gaps[1]) < 0.03

    response = trained[0]._rl_agent
    ours = DQN(GAME, NFSPSettings.for_game(GAME, OURS), copied(response._q_network))
    ours._target, batch = copied(response._target_q_network), next_batch(response._replay_buffer)
    rows = {"observations": batch.info_state, "actions": batch.action, "rewards": batch.reward}
    rows |= {"next_observations": batch.next_info_state, "next_masks": batch.legal_actions_mask}
    assert ours.loss(rows).item() == pytest.approx(response.learn(), 1e-4)

    # They keep the response's probabilities, of which we keep a sample.
    model, batch = copied(trained[0]._avg_network), next_batch(trained[0]._reservoir_buffer)
    expected = sum(
        chance.item()
        * nfsp.imitation_loss(
            model, {"observations": seen[None], "masks": mask[None], "actions": torch.tensor([action])}
        ).item()
        for seen, chances, mask in zip(*batch, strict=True)
        for action, chance in enumerate(chances)
    )
    assert expected / BATCH == pytest.approx(trained[0]._learn(), 1e-4)
