"""The compiled loops behind a batch."""

import functools
from types import ModuleType
from typing import Any

from handzoo.envs.compiled import compiler
from handzoo.envs.stepping import Array


@functools.cache
def batch_loops_for(logic: ModuleType, view: ModuleType) -> Any:
    loop = compiler(logic.__name__, view.__name__, _nrt=False)

    @loop
    def restart_finished(
        rules: Any, states: Array, finals: Array, observations: Array, masks: Array, movers: Array
    ) -> None:
        finished = 0
        for index in range(len(states)):
            state = states[index]
            if state.terminated or state.truncated:
                for seat in range(rules.players):
                    view.write_observation(rules, state, seat, finals[finished, seat])
                finished += 1
                logic.start(rules, state)
            movers[index] = state.to_move
            view.write_observation(rules, state, movers[index], observations[index])
            logic.write_mask(rules, state, masks[index])

    return restart_finished
