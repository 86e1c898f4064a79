"""Compilation with numba, into our own cache.

Which decorator to use:

    compiled    Python calls the function, and it may allocate arrays.
    kernel      Python calls it, and it allocates nothing. Its arrays' references are then not counted,
                which would cost more than a move of a game.
    inlined     A small helper that allocates nothing, such as a rule. It is copied into each compiled
                caller, and Python may call it too.
    internal    A helper that allocates nothing and is too large to copy. Only compiled code may call it.

Numba's cache misses an edit to a rule that another file inlines, trusts a damaged file, and keeps an index
that two processes can mix up. Here each compilation has one file, named after all that it depends on.
"""

import copy
import functools
import os
import pickle
import sys
from collections.abc import Callable
from pathlib import Path
from types import ModuleType
from typing import Any, TypeVar, cast

import llvmlite
import numba
import numpy as np
from numba.core import caching, serialize
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler, CompileResult

from handzoo.core import cache
from handzoo.core.errors import HandzooError
from handzoo.core.sources import imports_hash

Function = TypeVar("Function", bound=Callable[..., Any])

if numba.config.DISABLE_JIT:
    raise HandzooError("Unset NUMBA_DISABLE_JIT: the rules use SIMD vectors, which run only when compiled.")

_TOOLS = (sys.version, numba.__version__, llvmlite.__version__, np.__version__)
_SETTINGS = [os.environ.get(f"NUMBA_{name}") for name in ("BOUNDSCHECK", "DEBUGINFO", "OPT")]


class _Cache(caching.NullCache):  # type: ignore[misc]
    """The compilations of one function, which is defined in the first of `modules`."""

    def __init__(self, name: str, modules: list[str]) -> None:
        self._name = name
        self._modules = modules

    def load_overload(self, signature: Any, context: Any) -> Any:
        context.refresh()
        found = cache.load(self._file(signature, context))
        return found and CompileResult._rebuild(context, *pickle.loads(found.tensors["code"].data))

    def save_overload(self, signature: Any, result: Any) -> None:
        if not result.library.has_dynamic_globals:
            code = np.frombuffer(serialize.dumps(result._reduce()), np.uint8)
            cache.store(self._file(signature, result.target_context), cache.Cached({"code": code}, {}))

    def _file(self, signature: Any, context: Any) -> Path:
        processor = context.codegen().magic_tuple()
        source = imports_hash(*self._modules)
        key = (self._modules, self._name, str(signature), processor, source, _TOOLS, _SETTINGS)
        return cache.file_name("compiled", self._modules[0], key)


class _Part(JITCodeLibrary):  # type: ignore[misc]
    """Code that stays as LLVM's IR until a caller links it in.

    Numba would also optimise it and make machine code of it alone. Without this class, compiling both games'
    envs, CFR and Hit Me's reference takes 26.2 processor seconds in place of 18.7 (numba 0.68, AMD EPYC).
    """

    def __init__(self, codegen: Any, name: str) -> None:
        super().__init__(copy.copy(codegen), name)
        self.codegen.set_env = lambda name, environment: None  # It has no address to write to.

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True

    def get_pointer_to_function(self, name: str) -> int:
        self._ensure_finalized()
        return 0


class _Compiler(Compiler):  # type: ignore[misc]
    """Numba's compiler, with a `_Part` for each function that Python cannot call."""

    def compile_extra(self, function: Any) -> Any:
        if self.state.flags.no_cpython_wrapper:
            self.state.library = _Part(self.state.targetctx.codegen(), function.__qualname__)
        return super().compile_extra(function)


def compiler(*, is_internal: bool = False, **options: Any) -> Callable[[Function], Function]:
    """Make a decorator, for code that needs options of its own, such as `fastmath`.

    The function that it decorates may be a closure over modules and constants.

    Args:
        is_internal: Only compiled code may call the function, which is cached as a part of each caller.
        **options: As for `numba.njit`.
    """
    options |= {"no_cpython_wrapper": is_internal, "no_cfunc_wrapper": True}

    def decorate(function: Any) -> Any:
        held = [cell.cell_contents for cell in function.__closure__ or ()]
        modules = [each.__name__ for each in held if isinstance(each, ModuleType)]
        if held:  # Compiled code is linked by name, so each variant needs its own.
            constants = [each for each in held if not isinstance(each, ModuleType)]
            function.__qualname__ += cache.file_name("", "", (modules, constants)).stem.replace("-", "_")
        njit = numba.njit(nogil=True, error_model="numpy", pipeline_class=_Compiler, **options)
        dispatcher = njit(function)
        if not is_internal:
            dispatcher._cache = _Cache(f"{function.__qualname__} {options}", [function.__module__, *modules])
        return dispatcher

    return cast(Callable[[Function], Function], decorate)


compiled = compiler()
kernel = compiler(_nrt=False)
internal = compiler(is_internal=True, _nrt=False)
_always_inlined = compiler(is_internal=True, _nrt=False, forceinline=True)


def inlined(function: Function) -> Function:
    """Compile a helper into each compiled caller. Its entry for Python is compiled only if it is used."""
    either: Any = functools.update_wrapper(functools.partial(kernel(function)), function)
    either.inner = _always_inlined(function)  # Its type holds it only weakly.
    either._numba_type_ = either.inner._numba_type_
    either.py_func = function
    return cast(Function, either)
