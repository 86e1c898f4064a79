"""Any network from observations to logits, in ONNX's format and run by onnxruntime."""

import dataclasses
import functools
import os
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType
from typing import Any, ClassVar, Self

import numpy as np

from handzoo.agents.external.wrappers import softmax_of
from handzoo.core.errors import HandzooError, require
from handzoo.core.files import Tensors
from handzoo.core.mlp import CHUNK
from handzoo.envs.base.agent import HasWeights, PolicyAgent
from handzoo.envs.base.game import Game
from handzoo.envs.base.policy import Masks, Observations, Probabilities

SAMPLING = {"Bernoulli", "Multinomial"} | {
    f"Random{kind}{like}" for kind in ("Normal", "Uniform") for like in ("", "Like")
}


@dataclasses.dataclass(frozen=True, eq=False)
class OnnxPolicy(PolicyAgent, HasWeights):
    """A softmax over the legal actions of the network's logits."""

    kind: ClassVar[str] = "onnx"
    assumptions = ("The ONNX network is taken to map observations, as handzoo's envs give them, to logits.",)

    model: bytes = dataclasses.field(repr=False)  # With all of its weights inside.
    game: Game | None = None

    def __post_init__(self) -> None:
        _ = self._session

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.model, self.game)

    def __call__(self, observations: Observations, action_masks: Masks, /) -> Probabilities:
        session, inputs, output, rows = self._session
        given = {
            name: (action_masks if is_mask else observations).astype(kind) for name, is_mask, kind in inputs
        }
        size, pieces = rows or CHUNK, [np.zeros((0, action_masks.shape[1]))]
        for start in range(0, len(observations), size):
            # A network exported for one batch size gets its last row again, to fill that.
            chosen = np.arange(start, start + size if rows else min(start + size, len(observations)))
            feed = {name: array.take(chosen, axis=0, mode="clip") for name, array in given.items()}
            try:
                (logits,) = session.run([output], feed)
            except Exception as error:  # Its errors share no narrower base.
                raise HandzooError(
                    f"The ONNX network cannot take observations of shape {observations.shape}. "
                    f"Was it trained on another game, or other flags? {_one_line(error)}"
                ) from None
            if np.shape(logits) != (len(chosen), action_masks.shape[1]):
                raise HandzooError(
                    f"The ONNX network must give {action_masks.shape[1]} logits for each observation, "
                    f"but for {len(chosen)} its output {output!r} has shape {np.shape(logits)}."
                )
            pieces.append(logits)
        return softmax_of(np.concatenate(pieces)[: len(observations)], action_masks)

    @classmethod
    def from_file(cls, path: Path, game: Game | None) -> Self:
        """Weights that the exporter left in a file beside it are taken in."""
        _runtime()
        onnx = require("onnx", "onnx")
        try:
            model = onnx.load(path, format="protobuf").SerializeToString()
        except Exception as error:
            raise HandzooError(f"{path} cannot be read as an ONNX model: {_one_line(error)}") from None
        return cls(model, game)

    def tensors(self) -> Tensors:
        return {"model": np.frombuffer(self.model, np.uint8)}

    @classmethod
    def from_tensors(cls, tensors: Tensors, game: Game | None = None) -> Self:
        return cls(tensors["model"].tobytes(), game)

    @functools.cached_property
    def _session(self) -> tuple[Any, list[tuple[str, bool, Any]], str, int | None]:
        """With each input's name, role and type, the output's name, and the batch size if it is fixed."""
        runtime, onnx = _runtime(), require("onnx", "onnx")
        options = runtime.SessionOptions()
        options.log_severity_level = 4
        options.intra_op_num_threads = 1  # Its idle threads would spin while the scorer works.
        try:
            model = onnx.load_from_string(self.model)
            _require_whole_and_pure(model, onnx)
            session = runtime.InferenceSession(self.model, options, ["CPUExecutionProvider"])
        except HandzooError:
            raise
        except Exception as error:
            raise HandzooError(f"onnxruntime cannot run this model: {_one_line(error)}") from None
        names, outputs = [each.name for each in session.get_inputs()], session.get_outputs()
        if sorted("mask" in name.lower() for name in names) not in ([False], [False, True]):
            raise HandzooError(
                f"An ONNX network takes observations, and perhaps an input with 'mask' in its name, not "
                f"{names}. Play one with a memory through agents.from_actor."
            )
        if len(outputs) > 1 and "logits" not in (listed := [each.name for each in outputs]):
            raise HandzooError(f"The ONNX network has the outputs {listed}. Name one of them 'logits'.")
        kinds = {each.name: each.type.tensor_type.elem_type for each in model.graph.input}
        if not all(kinds[name] for name in names):
            raise HandzooError("The inputs of an ONNX network must be tensors.")
        inputs = [
            (name, "mask" in name.lower(), onnx.helper.tensor_dtype_to_np_dtype(kinds[name]))
            for name in names
        ]
        if any(np.dtype(kind).kind != "f" for _, is_mask, kind in inputs if not is_mask):
            raise HandzooError("An ONNX network must take its observations as floats.")
        rows = next(iter(session.get_inputs()[0].shape), None)
        return (
            session,
            inputs,
            outputs[0].name if len(outputs) == 1 else "logits",
            rows if isinstance(rows, int) else None,
        )


def _runtime() -> ModuleType:
    # As it starts, onnxruntime reports to its makers over the network, unless this is set.
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    return require("onnxruntime", "onnx")


def _require_whole_and_pure(model: Any, onnx: ModuleType) -> None:
    for message in _within(model):
        if isinstance(message, onnx.NodeProto) and message.op_type in SAMPLING:
            raise HandzooError(
                f"The ONNX network samples inside, with {message.op_type}. Export its logits alone."
            )
        if isinstance(message, onnx.TensorProto) and message.data_location == onnx.TensorProto.EXTERNAL:
            raise HandzooError(f"The ONNX network keeps {message.name!r} in another file. Save it as one.")


def _within(message: Any) -> Iterator[Any]:
    """Every protobuf message at any depth, and so the nodes of subgraphs and functions too."""
    yield message
    for field, value in message.ListFields():
        if field.message_type:
            for inner in [value] if hasattr(value, "ListFields") else value:
                yield from _within(inner)


def _one_line(error: Exception) -> str:
    return " ".join(str(error).split())[:300]
