"""An LLVM code library that optimises and assembles each kernel once.

Numba gives every helper function a library of its own, with three rounds of optimisation and
machine code, and then repeats that work in each kernel that links the helper.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Self

from llvmlite.binding import Linkage, parse_bitcode
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import cpu_target

_ENVIRONMENT_PREFIX = "_ZN08NumbaEnv"
_WRAPPER_PREFIXES = ("_ZN7cpython", "cfunc.")


class KernelLibrary(JITCodeLibrary):  # type: ignore[misc]
    """A library whose code, if Python cannot call it, is only linked into other libraries."""

    _bitcode = b""
    """Of a library loaded from the cache, until another one links it."""

    @property
    def _is_link_only(self) -> bool:
        module = self._final_module
        is_function = any(v.name.startswith(_ENVIRONMENT_PREFIX) for v in module.global_variables)
        return is_function and not any(
            function.name.startswith(_WRAPPER_PREFIXES) for function in module.functions
        )

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout
        for function in module.functions:
            if not (function.is_declaration or function.name.startswith(_WRAPPER_PREFIXES)):
                manager, builder = self._codegen._function_pass_manager()
                manager.run(function, builder)

    def _optimize_final_module(self) -> None:
        if not self._is_link_only:
            super()._optimize_final_module()

    def _finalize_specific(self) -> None:
        if self._is_link_only:
            self._finalized = True
            self._shared_module = self._get_module_for_linking().clone()
            for function in self.get_defined_functions():
                function.linkage = Linkage.available_externally  # LLVM emits no code for it.
        super()._finalize_specific()

    def serialize_using_object_code(self) -> tuple[Any, ...]:
        name, _, (object_code, bitcode) = super().serialize_using_object_code()
        module = self._get_module_for_linking()
        values = *module.functions, *module.global_variables
        return name, object_code, bitcode, {v.name for v in values if not v.is_declaration}

    @classmethod
    def _unserialize(cls, codegen: Any, state: tuple[Any, ...]) -> Self:
        name, object_code, bitcode, symbols = state
        library = cls(codegen, name)
        library._bitcode = bitcode
        library.enable_object_caching()
        library._set_compiled_object(object_code)
        library._finalize_final_module()
        codegen._engine._defined_symbols |= symbols
        return library

    def _get_module_for_linking(self) -> Any:
        if self._bitcode:  # Parsing it would take half the time of loading a kernel.
            self._shared_module, self._bitcode = parse_bitcode(self._bitcode), b""
        return super()._get_module_for_linking()


@contextmanager
def use_kernel_libraries() -> Iterator[None]:
    """Make Numba create ``KernelLibrary`` objects. Other threads' compiles wait meanwhile."""
    with global_compiler_lock:
        codegen = cpu_target.target_context.codegen()
        previous, codegen._library_class = codegen._library_class, KernelLibrary
        try:
            yield
        finally:
            codegen._library_class = previous
