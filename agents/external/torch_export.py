"""Tracing torch code: a model and its preprocessing as one ONNX graph, and the input of a last softmax."""

import contextlib
import io
import logging
import types
import warnings
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any

import numpy as np
import torch

from handzoo.agents.external import onnx_model
from handzoo.agents.external.preprocessing import Seen, Stage, UserFunction, each_array
from handzoo.agents.random_play import sample_decisions
from handzoo.core.errors import HandzooError, require
from handzoo.envs.base.game import Game

if TYPE_CHECKING:
    from handzoo.agents.external.torch_model import TorchModel

EXAMPLE_ROWS = 7
SOFTMAXES = (torch.softmax, torch.nn.functional.softmax, torch.Tensor.softmax, torch.special.softmax)


def before_last_softmax(forward: Callable[[], Any]) -> Any:
    """The output of `forward` or, if that is the result of a softmax, the logits that went into it."""
    with _SoftmaxWatch() as watch:
        output = forward()
    return watch.logits if output is watch.result else output


def export(model: "TorchModel", game: Game) -> bytes:
    """The ONNX model that `OnnxModel` runs. Code that cannot be traced raises a `HandzooError`."""
    onnx_model.import_runtime()  # Before the exporter can import it.
    require("onnxscript", "train")
    decisions = sample_decisions(game, EXAMPLE_ROWS)
    observations = decisions.observations.take(range(EXAMPLE_ROWS), axis=0, mode="wrap")
    masks = decisions.masks.take(range(EXAMPLE_ROWS), axis=0, mode="wrap")
    states = model.initial_states(EXAMPLE_ROWS)
    example = {"observation": observations, "action_mask": masks}
    outputs = [onnx_model.LOGITS]
    if model.state_size:
        example[onnx_model.STATE] = states
        outputs.append(onnx_model.NEXT_STATE)
    try:
        with _quietly(), _without_validation():
            model = model.for_export(observations, masks)
            model.preprocessing = model.preprocessing.with_each_stage(_traceable)
            model.predict(observations, masks, states)  # Each user's function is traced as it is reached.
            has_script = any(isinstance(part, torch.jit.ScriptModule) for part in model.module.modules())
            graph = (_by_torchscript if has_script else _by_torch_export)(model, example, outputs)
    except Exception as error:  # The exporter's errors share no narrower base.
        cause = str(error).strip().partition("\n")[0]
        raise HandzooError(f"torch cannot export it to ONNX ({type(error).__name__}: {cause})") from error
    _strip_sources(graph)
    onnx_model.add_card(graph, model.card)
    return bytes(graph.SerializeToString())


def _by_torch_export(model: "TorchModel", example: dict[str, Any], outputs: list[str]) -> Any:
    program = _program(model, list(example.values()))
    exported = torch.onnx.export(program, input_names=list(example), output_names=outputs)
    assert exported is not None
    return exported.model_proto


def _by_torchscript(model: "TorchModel", example: dict[str, Any], outputs: list[str]) -> Any:
    """Only torch's older exporter takes a TorchScript module."""
    whole = _Whole(model)
    whole.network = model.module  # It must be a submodule.
    tensors = tuple(map(torch.tensor, example.values()))
    data: Any = io.BytesIO()
    torch.onnx.export(
        torch.jit.trace(whole.eval(), tensors),  # type: ignore[no-untyped-call]
        tensors,
        data,
        input_names=list(example),
        output_names=outputs,
        dynamic_axes={name: {0: "rows"} for name in [*example, *outputs]},
        dynamo=False,
    )
    return require("onnx", "train").load_from_string(data.getvalue())


def _program(model: "TorchModel", example: list[Any]) -> torch.export.ExportedProgram:
    """For any number of rows or, if its code loops over the rows, for as many as the example has."""

    def traced(rows: Any) -> torch.export.ExportedProgram:
        tensors = tuple(map(torch.tensor, example))
        return torch.export.export(
            _Whole(model), tensors, dynamic_shapes=[{0: rows}] * len(tensors), strict=False
        )

    stages = [*model.preprocessing.stages, *model.preprocessing.after_stack]
    if not any(isinstance(stage, _Traced) for stage in stages):
        with contextlib.suppress(Exception):  # Any other cause of failure comes up again below.
            return traced(torch.export.Dim.DYNAMIC)
    return traced(torch.export.Dim.STATIC)


class _SoftmaxWatch(torch.overrides.TorchFunctionMode):
    """Keeps the input and the result of the latest softmax."""

    logits: Any = None
    result: Any = None

    def __torch_function__(self, function: Any, classes: Any, args: Any = (), kwargs: Any = None) -> Any:
        result = function(*args, **kwargs or {})
        if function in SOFTMAXES and args:
            self.logits = args[0]
            self.result = result
        return result


class _Whole(torch.nn.Module):
    """`TorchModel.predict`, in torch from end to end."""

    def __init__(self, model: "TorchModel") -> None:
        super().__init__()
        self.predictor = model

    def forward(self, observations: Any, masks: Any, states: Any = None) -> Any:
        model = self.predictor
        if states is None:
            states = observations[:, :0]
        seen, history = model.preprocessing(observations, masks, states[:, model.memory_size :], torch)
        logits, memory = model.forward(seen, states[:, : model.memory_size])
        if not model.state_size:
            return logits
        return logits, torch.cat([memory.cpu(), history], dim=1)


class _Traced:
    """A user's numpy stage, which TorchDynamo turns into torch calls on the first arrays that it is given."""

    def __init__(self, stage: UserFunction) -> None:
        self._stage = stage
        self._graph: Any = None

    def __call__(self, seen: Seen, xp: types.ModuleType) -> Seen:
        if xp is torch:
            return self._replay(seen)
        if self._graph is None:
            self._trace(seen)
        return self._stage(seen, xp)

    def _trace(self, seen: Seen) -> None:
        def between_tensors(stage: UserFunction, tensors: Seen) -> Seen:
            arrays = each_array(lambda tensor: tensor.numpy(), tensors)
            return each_array(lambda array: torch.from_numpy(array).clone(), stage(arrays, np))

        def capture(graph: Any, _: Any) -> Any:
            def run(*inputs: Any) -> Any:
                self._graph = graph
                self._inputs = inputs  # The example's tensors, among the constants that the code reads.
                self._outputs = graph(*inputs)
                return self._outputs

            return run

        # Dynamo compiles one code object only so many times, so each trace has its own.
        between_tensors.__code__ = between_tensors.__code__.replace()
        compiled = torch.compile(between_tensors, backend=capture, fullgraph=True, dynamic=False)
        self._example = each_array(torch.tensor, seen)
        self._result = compiled(self._stage, self._example)

    def _replay(self, seen: Seen) -> Seen:
        """Tensors are matched by identity, since the graph takes and gives them as flat lists."""
        given: dict[int, Any] = {}
        each_array(lambda old, new: given.update({id(old): new}), self._example, seen)
        outputs = self._graph(*[given.get(id(each), each) for each in self._inputs])
        found = dict(zip(map(id, self._outputs), outputs, strict=True))
        return each_array(lambda old: found[id(old)], self._result)


def _traceable(stage: Stage) -> Stage:
    return _Traced(stage) if isinstance(stage, UserFunction) else stage


def _strip_sources(graph: Any) -> None:
    """The exporter notes each node's stack trace, with its author's paths and lines of code."""
    for message in list(onnx_model.messages_in(graph)):
        for field in {"metadata_props", "doc_string"} & set(message.DESCRIPTOR.fields_by_name):
            message.ClearField(field)


@contextlib.contextmanager
def _without_validation() -> Iterator[None]:
    """A torch distribution checks its arguments' values, which a trace cannot follow."""
    distribution = torch.distributions.Distribution
    was_validating = distribution._validate_args
    distribution.set_default_validate_args(False)
    try:
        yield
    finally:
        distribution.set_default_validate_args(was_validating)


@contextlib.contextmanager
def _quietly() -> Iterator[None]:
    """The exporter reports on itself at length. Whether it worked is checked afterwards."""
    was_disabled = logging.root.manager.disable
    logging.disable(logging.ERROR)
    sink = io.StringIO()
    try:
        with (
            warnings.catch_warnings(action="ignore"),
            contextlib.redirect_stdout(sink),
            contextlib.redirect_stderr(sink),
        ):
            yield
    finally:
        logging.disable(was_disabled)
