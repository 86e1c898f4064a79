"""The compiled loop behind a batch's step."""

import functools
from collections.abc import Callable
from types import ModuleType
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils

from handzoo.envs.compiled import compiler
from handzoo.envs.lanes import intrinsic
from handzoo.envs.stepping import Array

GAMES_IN_CACHE = 2048  # Up to here, prefetching costs more than it saves.


def variant(constants: tuple[int, ...], *also_uses: str) -> Callable[[Any], Any]:
    """A decorator that compiles one of many variants of a function, each cached in files of its own.

    Two processes that add different variants to one of numba's cache indexes at once can mix them up.
    """

    def decorate(function: Any) -> Any:
        function.__qualname__ += "".join(f"_{int(number)}" for number in constants)
        return compiler(*also_uses, _nrt=False)(function)

    return decorate


@intrinsic
def _prefetch(_: Any, table: Any, row: Any, column: Any) -> Any:
    """Ask the processor to fetch `table[row, column]` into its cache. Any address is harmless."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        array = context.make_array(table)(context, builder, values[0])
        address = cgutils.get_item_pointer(context, builder, table, array, values[1:])
        arguments = [builder.bitcast(address, cgutils.voidptr_t), *map(cgutils.int32_t, (1, 3, 1))]
        kind = ir.FunctionType(ir.VoidType(), [argument.type for argument in arguments])
        builder.call(cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0"), arguments)
        return context.get_dummy_value()

    return types.none(table, types.int64, types.int64), emit


def words_in_use(state_dtype: np.dtype[np.void], players: int) -> int:
    """The 8-byte words of a state that matter: a last field named `seats` has room for absent players."""
    names, fields = state_dtype.names or (), state_dtype.fields
    if fields is None or names[-1] != "seats":
        return state_dtype.itemsize // 8
    seats, offset = fields["seats"][:2]
    return -(-(offset + players * seats.base.itemsize) // 8)


@functools.cache
def step_loop(logic: ModuleType, view: ModuleType, fixed_rules: Any, fixed_widths: Any) -> Callable[..., int]:
    """With `fixed_rules` the flags are constants, and the loop ignores `given_rules` and runs faster.

    `fixed_widths` come with them, and are those of `observations` and `final_words`.
    """

    @variant(fixed_rules or (), logic.__name__, view.__name__)
    def step(
        given_rules: Any,
        states: Array,
        state_words: Array,
        actions: Array,
        active: Array,
        may_forfeit: bool,
        observations: Array,
        masks: Array,
        movers: Array,
        rewards: Array,
        terminated: Array,
        truncated: Array,
        final_words: Array,
    ) -> int:
        """The number of games that finished; or, with nothing changed, ~index of an illegal action."""
        rules = given_rules if fixed_rules is None else fixed_rules
        width, words = (observations.shape[1], final_words.shape[1]) if fixed_widths is None else fixed_widths
        all_legal = True
        for index in range(len(states)):  # With no early exit, so that it vectorises.
            all_legal &= not active[index] or logic.is_legal(rules, states[index], actions[index])
        for index in range(0 if all_legal or may_forfeit else len(states)):
            if active[index] and not logic.is_legal(rules, states[index], actions[index]):
                return ~index
        finished = 0
        for index in range(len(states)):
            state = states[index]
            if len(states) > GAMES_IN_CACHE:
                for word in range(0, words + 7, 8):
                    _prefetch(state_words, index + 6, word)
                for place in range(0, width, 16):
                    _prefetch(observations, index + 4, place)
            if active[index]:
                if all_legal or logic.is_legal(rules, state, actions[index]):
                    logic.play(rules, state, actions[index], rewards[index])
                else:
                    logic.forfeit(rules, state, rewards[index])
            terminated[index], truncated[index] = state.terminated, state.truncated
            if state.terminated or state.truncated:
                for word in range(words):
                    final_words[np.uint64(finished), word] = state_words[index, word]
                finished += 1
                logic.start(rules, state)
            movers[index] = state.to_move
            view.write_observation(rules, state, state.to_move, observations[index])
            logic.write_mask(rules, state, masks[index])
        return finished

    return step  # type: ignore[no-any-return]
