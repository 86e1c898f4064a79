import numpy as np
import pytest
from matplotlib.image import imread

import handzoo
from handzoo import agents
from handzoo.core.errors import HandzooError
from handzoo.envs import hit_me_v0
from handzoo.evaluation.hit_me_chart import BLUFF, check_chart, draw_chart, find_bluffs, first_decisions
from tests.solvers.hit_me.policies import quirky

SMALL = handzoo.game("hit_me", max_rank=3, max_hits=1)


def test_a_cell_is_the_policy_s_answer_in_the_env():
    env, policy = hit_me_v0.raw_env(**SMALL.flags), quirky(SMALL)
    env.reset(options={"deck": [-3, 1, 2, -1]})
    seen = env.observe("player_0")
    chances = first_decisions(policy, SMALL)
    assert chances[4, 0, 2] == pytest.approx(
        policy(seen["observation"][None], seen["action_mask"][None])[0, 1]
    )
    assert np.argwhere(np.isnan(chances)).tolist() == [[card] * 3 for card in range(6)]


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
