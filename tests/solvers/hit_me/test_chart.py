import numpy as np
import pytest
from matplotlib.image import imread

import handzoo
from handzoo import agents
from handzoo.core.errors import HandzooError
from handzoo.envs import hit_me_v0
from handzoo.envs.base.agent import as_agent
from handzoo.evaluation.hit_me_chart import BLUFF, check_chart, draw_chart, find_bluffs, first_decisions
from tests.solvers.hit_me.policies import quirky

SMALL = handzoo.game("hit_me", max_rank=3, max_hits=1)


def test_a_cell_is_the_policy_s_answer_in_the_env():
    env, policy = hit_me_v0.raw_env(**SMALL.flags), as_agent(quirky(SMALL))
    env.reset(options={"deck": [-3, 1, 2, -1]})
    seen = env.observe("player_0")
    chances = first_decisions(policy, SMALL)
    assert chances[4, 0, 2] == pytest.approx(
        policy(seen["observation"][None], seen["action_mask"][None])[0, 1]
    )
    assert np.argwhere(np.isnan(chances)).tolist() == [[card] * 3 for card in range(6)]


@pytest.mark.slow
def test_solved_play_bluffs_and_a_threshold_does_not(tmp_path):
    game = handzoo.game("hit_me", max_hits=1)
    assert not find_bluffs(game, first_decisions(agents.load("rule_of_thumb", game), game)).any()
    draw_chart(agents.load("solved", game), game, tmp_path / "chart.png")
    pixels = (imread(tmp_path / "chart.png")[:-100, :, :3] * 255).round()
    assert (pixels == tuple(bytes.fromhex(BLUFF[1:]))).all(axis=2).sum() > 1000


def test_colours_share_panels_only_if_they_are_played_alike(tmp_path):
    for policy, has_red_panels in ((agents.load("solved", SMALL), False), (quirky(SMALL), True)):
        draw_chart(policy, SMALL, tmp_path / "chart.svg")
        assert ("up card -3" in (tmp_path / "chart.svg").read_text()) == has_red_panels


@pytest.mark.parametrize(
    ("name", "players", "cause"),
    [("chart.txt", 2, "must end in"), ("no/chart.png", 2, "folder"), ("c.png", 5, "column")],
)
def test_a_chart_that_cannot_be_drawn_is_refused_first(tmp_path, name, players, cause):
    with pytest.raises(HandzooError, match=cause):
        check_chart(handzoo.game("hit_me", players=players), tmp_path / name)


def test_a_run_and_a_seats_own_agent_are_charted_as_the_policy_is(tmp_path):
    tiny = handzoo.game("hit_me", max_rank=1, max_hits=1)
    with handzoo.Run(tmp_path / "run", tiny, baselines=False) as run:
        run.finish("lookahead")
    actor = agents.from_actor(lambda seen, masks, states: (masks.argmax(axis=1), None))
    draw_chart("lookahead", "hit_me", tmp_path / "name.png", **tiny.flags)
    draw_chart(str(tmp_path / "run"), path=tmp_path / "run.png")
    draw_chart(agents.by_seat([tmp_path / "run", actor]), tiny, tmp_path / "seated.png")
    assert len({path.read_bytes() for path in tmp_path.glob("*.png")}) == 1
    for agent, game, path, cause in [
        (actor, tiny, tmp_path / "chart.png", "an actor"),
        ("random", "chopsticks", tmp_path / "chart.png", "not of chopsticks"),
        (tmp_path / "run", SMALL, tmp_path / "chart.png", "This agent plays"),
        (tmp_path / "run", tmp_path / "chart.png", None, "Name the chart's file"),
    ]:
        with pytest.raises(HandzooError, match=cause):
            draw_chart(agent, game, path)
