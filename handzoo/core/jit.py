"""Compilation with numba, into our own cache.

Numba's cache misses an edit to a rule that another file inlines, trusts a damaged file, and keeps an index
that two processes can mix up. Here each compilation has one file, named after all that it depends on.
"""

import copy
import functools
import os
import pickle
import sys
from collections.abc import Callable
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

Function = TypeVar("Function", bound=Callable[..., Any])

if numba.config.DISABLE_JIT:
    raise HandzooError("Unset NUMBA_DISABLE_JIT: the rules use SIMD vectors, which run only when compiled.")

_TOOLS = (sys.version, numba.__version__, llvmlite.__version__, np.__version__)
_SETTINGS = [os.environ.get(f"NUMBA_{name}") for name in ("BOUNDSCHECK", "DEBUGINFO", "OPT")]


class _Cache(caching.NullCache):  # type: ignore[misc]
    def __init__(self, name: str, modules: list[str]) -> None:
        self._name, self._modules = name, modules

    def load_overload(self, signature: Any, context: Any) -> Any:
        context.refresh()
        found = cache.load(self._file(signature, context))
        return found and CompileResult._rebuild(context, *pickle.loads(found.tensors["code"].data))

    def save_overload(self, signature: Any, result: Any) -> None:
        if not result.library.has_dynamic_globals:
            code = np.frombuffer(serialize.dumps(result._reduce()), np.uint8)
            cache.store(self._file(signature, result.target_context), cache.Cached({"code": code}, {}))

    def _file(self, signature: Any, context: Any) -> Any:
        processor, source = context.codegen().magic_tuple(), cache.source_hash(*self._modules)
        key = (self._modules, self._name, str(signature), processor, source, _TOOLS, _SETTINGS)
        return cache.file_name("compiled", self._modules[0], key)


class _Part(JITCodeLibrary):  # type: ignore[misc]
    """Code that stays as LLVM's IR until a caller links it in.

    Numba would also optimise it and make machine code of it alone, which is half of all the compiling.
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
    def compile_extra(self, function: Any) -> Any:
        if self.state.flags.no_cpython_wrapper:
            self.state.library = _Part(self.state.targetctx.codegen(), function.__qualname__)
        return super().compile_extra(function)


def compiler(*, is_internal: bool = False, **options: Any) -> Callable[[Function], Function]:
    """A decorator like `numba.njit(**options)`. A closure may hold modules and constants.

    Only compiled code may call an internal function, which is cached as a part of each caller.
    """
    options |= {"no_cpython_wrapper": is_internal, "no_cfunc_wrapper": True}

    def decorate(function: Any) -> Any:
        held = [cell.cell_contents for cell in function.__closure__ or ()]
        modules = [each.__name__ for each in held if isinstance(each, ModuleType)]
        if held:  # Compiled code is linked by name, so each variant needs its own.
            constants = [each for each in held if not isinstance(each, ModuleType)]
            function.__qualname__ += cache.file_name("", "", (modules, constants)).stem.replace("-", "_")
        dispatcher = numba.njit(nogil=True, error_model="numpy", pipeline_class=_Compiler, **options)(
            function
        )
        if not is_internal:
            dispatcher._cache = _Cache(f"{function.__qualname__} {options}", [function.__module__, *modules])
        return dispatcher

    return cast(Callable[[Function], Function], decorate)


compiled = compiler()
# The rest allocate nothing, so they count no references, which would cost more than their work.
kernel = compiler(_nrt=False)
internal = compiler(is_internal=True, _nrt=False)
internal_inlined = compiler(is_internal=True, _nrt=False, forceinline=True)


def inlined(function: Function) -> Function:
    """`internal_inlined`, but Python can call it too, and only then is that way in compiled."""
    either: Any = functools.update_wrapper(functools.partial(kernel(function)), function)
    either.inner = internal_inlined(function)  # Its type holds it only weakly.
    either._numba_type_, either.py_func = either.inner._numba_type_, function
    return cast(Function, either)
