import pickle

import numpy as np
import pytest

import handzoo
from handzoo import HandzooError, agents
from handzoo.agents.external.onnx_model import OnnxModel
from handzoo.agents.trained import masked_softmax
from handzoo.envs import chopsticks_v0
from tests.agents.networks import linear

GAME = handzoo.game("chopsticks")
STEP = chopsticks_v0.batch_env(11, seed=0, random_start=True).reset()
SEEN = STEP.observation, STEP.action_mask
APART = {"save_as_external_data": True, "location": "weights.data", "size_threshold": 0}


@pytest.mark.parametrize(
    "options",
    [{}, {"rows": 1}, {"rows": 4}, {"inputs": ["action_mask"]}, {"outputs": ["value", "logits"]}, APART],
    ids=str,
)
def test_a_network_plays_the_softmax_of_its_logits_and_is_held_whole(tmp_path, options):
    weights = linear(tmp_path / "model.onnx", GAME, **options)
    policy = agents.load(tmp_path / "model.onnx", GAME)
    for path in tmp_path.iterdir():
        path.unlink()
    again = pickle.loads(pickle.dumps(policy))
    assert again(*SEEN) == pytest.approx(masked_softmax(SEEN[0] @ weights, SEEN[1]), abs=1e-5)


@pytest.mark.parametrize("scale", [1, 1000])
def test_a_last_softmax_is_not_taken_twice(tmp_path, scale):
    """With large weights its outputs are all 0 or 1, and look like nothing in particular."""
    weights = linear(tmp_path / "model.onnx", GAME, last="Softmax", scale=scale)
    found = agents.load(tmp_path / "model.onnx", GAME)(*SEEN)
    assert found == pytest.approx(masked_softmax(SEEN[0] @ weights, SEEN[1]), abs=1e-4)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"last": "RandomUniformLike"}, "samples inside, with RandomUniformLike"),
        ({"last": "Hardmax"}, "second softmax"),
        ({"last": "NoSuchOperator"}, "cannot run this model"),
        ({"last": "ReduceMax"}, "must give 9 logits|cannot run"),
        ({"inputs": ["hidden"]}, "from_actor"),
        ({"outputs": ["a", "b"]}, "name it 'logits'"),
        ({"outputs": ["actions", "values", "log_prob"]}, "use agents.from_sb3"),
    ],
)
def test_what_is_not_a_map_to_logits_is_refused_by_name(tmp_path, options, message):
    linear(tmp_path / "model.onnx", GAME, **options)
    with pytest.raises(HandzooError, match=message):
        handzoo.evaluate(tmp_path / "model.onnx", GAME)


def test_a_wrong_file_is_named(tmp_path):
    path = tmp_path / "model.onnx"
    with pytest.raises(HandzooError, match="no file at"):
        agents.load(path, GAME)
    linear(path, GAME, **APART)
    with pytest.raises(HandzooError, match="other flags"):
        handzoo.evaluate(path, "hit_me")
    with pytest.raises(HandzooError, match="in another file"):  # As a stored run might ask.
        OnnxModel(path.read_bytes())
    (tmp_path / "weights.data").unlink()
    for data in (path.read_bytes(), b"", b"not a model"):
        path.write_bytes(data)
        with pytest.raises(HandzooError, match=r"cannot be read|cannot run"):
            agents.load(path, GAME)


@pytest.mark.slow
def test_torchs_own_export_scores_as_the_module_does(tmp_path):
    import torch

    module = torch.nn.Sequential(
        torch.nn.Linear(20, 64), torch.nn.LayerNorm(64), torch.nn.GELU(), torch.nn.Linear(64, 9)
    )
    path = tmp_path / "model.onnx"
    torch.onnx.export(module.eval(), (torch.zeros(2, 20),), path, dynamic_shapes=[{0: "rows"}])
    exported, original = (
        handzoo.evaluate(each, GAME).to_dict() for each in (path, agents.from_torch(module))
    )
    assert exported["vs_reference"] == pytest.approx(original["vs_reference"], abs=1e-5)
    np.testing.assert_allclose(agents.load(path)(*SEEN), agents.from_torch(module)(*SEEN), atol=1e-5)
