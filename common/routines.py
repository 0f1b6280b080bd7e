"""A Numba compiler for functions that Python never calls.

Numba optimises each function and makes machine code for it, together with all that it calls. So the
filter's update would be compiled again for each of its thirty callers. A routine stays IR instead,
and is compiled only as part of the kernels that use it.
"""

from typing import Any

from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler


class RoutineCompiler(Compiler):
    def compile_extra(self, func: Any) -> Any:
        self.state.library = _Unfinished(self.state.targetctx.codegen(), func.__qualname__)
        return super().compile_extra(func)


class _Unfinished(JITCodeLibrary):
    def _optimize_final_module(self) -> None:
        self._finalized = True
        self._get_module_for_linking()  # a copy, which it keeps for the callers
        self._finalized = False
        for function in self._final_module.functions:
            if not function.is_declaration:
                function.linkage = "available_externally"  # for which no code is made
