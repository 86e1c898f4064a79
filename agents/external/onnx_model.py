"""A network in ONNX's format, run by onnxruntime: a user's file, or a torch model as a run stores it."""

import dataclasses
import json
import os
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType
from typing import Any, ClassVar, Literal, NamedTuple, Self

import numpy as np

from handzoo.agents.external.model import (
    Model,
    ModelActor,
    ModelAgent,
    ModelCard,
    ModelPolicy,
    ModelStates,
    Prediction,
)
from handzoo.core.errors import HandzooError, require
from handzoo.core.files import Tensors
from handzoo.core.mlp import CHUNK
from handzoo.envs.base.agent import HasWeights
from handzoo.envs.base.game import Game
from handzoo.envs.base.policy import Masks, Observations

# These names are part of the stored format.
LOGITS = "logits"
STATE = "state"
NEXT_STATE = "next_state"
CARD = "handzoo"  # The key, among the model's metadata, of its `ModelCard` as JSON.

SAMPLING = frozenset(
    {"Bernoulli", "Multinomial", "RandomNormal", "RandomNormalLike", "RandomUniform", "RandomUniformLike"}
)
KEEPS_VALUES = frozenset({"Identity", "Cast", "CastLike", "Reshape", "Flatten", "Squeeze", "Unsqueeze"})
FROM_SB3 = "For a Stable-Baselines3 model, load its .zip file and use agents.from_sb3 in place of an export."
USERS_CARD = ModelCard(
    name="OnnxPolicy",
    assumptions=("The ONNX network is taken to map observations, as handzoo's envs give them, to logits.",),
)


class Input(NamedTuple):
    name: str
    role: Literal["observations", "masks", "states"]
    dtype: np.dtype[Any]


class OnnxModel(Model):
    """`data` is a model with all of its weights inside. Loading it runs none of its author's code.

    Args:
        data: The serialised model.
        is_stored: Whether it comes from a run, which checked its outputs when it stored them.
    """

    def __init__(self, data: bytes, is_stored: bool = False) -> None:
        self.data = data
        self._is_stored = is_stored
        runtime = import_runtime()
        onnx = require("onnx", "onnx")
        options = runtime.SessionOptions()
        options.log_severity_level = 4
        options.intra_op_num_threads = 1  # Its idle threads would spin while the scorer works.
        try:
            model = onnx.load_from_string(data)
            _require_whole_and_pure(model, onnx)
            self._output = _logits_name(model.graph)
            _undo_last_softmax(model.graph, self._output)
            self._session = runtime.InferenceSession(
                model.SerializeToString(), options, ["CPUExecutionProvider"]
            )
            self.card = _card_of(model)
        except HandzooError:
            raise
        except Exception as error:  # Their errors share no narrower base.
            raise HandzooError(f"onnxruntime cannot run this model: {_one_line(error)}") from None
        shapes = {each.name: each.shape for each in self._session.get_inputs()}
        self._inputs = _inputs_of(model.graph, list(shapes), onnx)
        self.state_size = _state_size(shapes[STATE]) if STATE in shapes and self._has_state else 0
        rows = next(iter(shapes[self._inputs[0].name]), None)
        self._fixed_rows = rows if isinstance(rows, int) else None

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.data, self._is_stored)

    def predict(self, observations: Observations, masks: Masks, states: ModelStates) -> Prediction:
        given: dict[str, Any] = {"observations": observations, "masks": masks, "states": states}
        arrays = {each.name: given[each.role].astype(each.dtype) for each in self._inputs}
        count = len(observations)
        size = self._fixed_rows or CHUNK
        logits = [np.zeros((0, masks.shape[1]))]
        next_states = [states[:0]]
        for start in range(0, count, size):
            # A network exported for one batch size gets its last row again, to fill that.
            rows = np.arange(start, start + size if self._fixed_rows else min(start + size, count))
            outputs = self._run(
                {name: array.take(rows, axis=0, mode="clip") for name, array in arrays.items()}
            )
            if np.shape(outputs[0]) != (len(rows), masks.shape[1]):
                raise HandzooError(
                    f"The ONNX network must give {masks.shape[1]} logits for each observation, but for "
                    f"{len(rows)} its output {self._output!r} has shape {np.shape(outputs[0])}. {FROM_SB3}"
                )
            logits.append(outputs[0])
            next_states += outputs[1:]
        return Prediction(
            np.concatenate(logits)[:count], np.concatenate(next_states)[:count] if self.state_size else states
        )

    def to_onnx(self, game: Game) -> bytes:
        return self.data

    def check(self, game: Game) -> None:
        if not self._is_stored:
            self.require_logits(game)

    @property
    def _has_state(self) -> bool:
        return any(each.role == "states" for each in self._inputs)

    def _run(self, feed: dict[str, Any]) -> list[Any]:
        try:
            return list(self._session.run([self._output, *[NEXT_STATE] * self._has_state], feed))
        except Exception as error:
            shapes = " and ".join(str(array.shape) for array in feed.values())
            raise HandzooError(
                f"The ONNX network cannot take inputs of shape {shapes}. "
                f"Was it trained on another game, or other flags? {_one_line(error)}"
            ) from None


class _StoredAsOnnx(ModelAgent, HasWeights):
    model: OnnxModel

    def tensors(self) -> Tensors:
        return {"model": np.frombuffer(self.model.data, np.uint8)}

    @classmethod
    def from_tensors(cls, tensors: Tensors, game: Game | None = None) -> Self:
        return cls(OnnxModel(tensors["model"].tobytes(), is_stored=True), game)


class OnnxPolicy(_StoredAsOnnx, ModelPolicy):
    kind: ClassVar[str] = "onnx"


class OnnxActor(_StoredAsOnnx, ModelActor):
    kind: ClassVar[str] = "onnx_actor"


def onnx_agent(model: OnnxModel, game: Game | None) -> OnnxPolicy | OnnxActor:
    """A policy, or an actor if the network has a state."""
    return OnnxActor(model, game) if model.state_size else OnnxPolicy(model, game)


def read_onnx(path: Path, game: Game | None) -> OnnxPolicy | OnnxActor:
    """The agent in an .onnx file. Weights that the exporter left in a file beside it are taken in."""
    import_runtime()
    onnx = require("onnx", "onnx")
    try:
        data = onnx.load(path, format="protobuf").SerializeToString()
    except Exception as error:
        raise HandzooError(f"{path} cannot be read as an ONNX model: {_one_line(error)}") from None
    return onnx_agent(OnnxModel(data), game)


def can_run(data: bytes) -> bool:
    """Whether onnxruntime has every operator that this model needs."""
    try:
        OnnxModel(data)
    except HandzooError:
        return False
    return True


def add_card(model: Any, card: ModelCard) -> None:
    """Writes `card` into the metadata of an `onnx.ModelProto`."""
    model.metadata_props.add(key=CARD, value=json.dumps(dataclasses.asdict(card)))


def _card_of(model: Any) -> ModelCard:
    for entry in model.metadata_props:
        if entry.key == CARD:
            fields = json.loads(entry.value)
            return ModelCard(**fields | {"assumptions": tuple(fields["assumptions"])})
    return USERS_CARD


def import_runtime() -> ModuleType:
    """As it starts, onnxruntime reports to its makers over the network, unless it is told not to."""
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    return require("onnxruntime", "onnx")


def _logits_name(graph: Any) -> str:
    names = [str(each.name) for each in graph.output]
    if not names:
        raise ValueError("it has no output")
    if len(names) == 1:
        return names[0]
    if LOGITS not in names:
        raise HandzooError(
            f"The ONNX network has the outputs {names}. If one of them is its logits, name it {LOGITS!r}. "
            f"{FROM_SB3}"
        )
    return LOGITS


def _undo_last_softmax(graph: Any, output: str) -> None:
    """If the output comes from a softmax, takes its logarithm: the same policy's logits."""
    producers = {name: node for node in graph.node for name in node.output}
    node = producers.get(output)
    while node is not None and node.op_type in KEEPS_VALUES:
        node = producers.get(node.input[0])
    if node is not None and node.op_type == "Softmax":
        node.op_type = "LogSoftmax"


def _inputs_of(graph: Any, names: list[str], onnx: ModuleType) -> list[Input]:
    has_state = NEXT_STATE in (each.name for each in graph.output)
    element_types = {each.name: each.type.tensor_type.elem_type for each in graph.input}
    inputs = []
    for name in names:
        if not element_types[name]:
            raise HandzooError("The inputs of an ONNX network must be tensors.")
        dtype = np.dtype(onnx.helper.tensor_dtype_to_np_dtype(element_types[name]))
        if has_state and name == STATE:
            inputs.append(Input(name, "states", dtype))
        else:
            inputs.append(Input(name, "masks" if "mask" in name.lower() else "observations", dtype))
    roles = [each.role for each in inputs]
    if roles.count("observations") != 1 or roles.count("masks") > 1:
        raise HandzooError(
            f"An ONNX network takes observations, and perhaps an input with 'mask' in its name, not {names}. "
            f"One with a memory also takes {STATE!r} and gives {NEXT_STATE!r}, or is played through "
            "agents.from_actor."
        )
    if inputs[roles.index("observations")].dtype.kind != "f":
        raise HandzooError("An ONNX network must take its observations as floats.")
    return inputs


def _state_size(shape: list[Any]) -> int:
    if len(shape) != 2 or not isinstance(shape[1], int):
        raise HandzooError(f"An ONNX network's {STATE!r} must have the shape (n, a fixed size), not {shape}.")
    return shape[1]


def _require_whole_and_pure(model: Any, onnx: ModuleType) -> None:
    for message in messages_in(model):
        if isinstance(message, onnx.NodeProto) and message.op_type in SAMPLING:
            raise HandzooError(
                f"The ONNX network samples inside, with {message.op_type}. "
                f"Export its logits alone. {FROM_SB3}"
            )
        if isinstance(message, onnx.TensorProto) and message.data_location == onnx.TensorProto.EXTERNAL:
            raise HandzooError(f"The ONNX network keeps {message.name!r} in another file. Save it as one.")


def messages_in(message: Any) -> Iterator[Any]:
    """Every protobuf message at any depth, and so the nodes of subgraphs and functions too."""
    yield message
    for field, value in message.ListFields():
        if field.message_type:
            for inner in [value] if hasattr(value, "ListFields") else value:
                yield from messages_in(inner)


def _one_line(error: Exception) -> str:
    return " ".join(str(error).split())[:300]
