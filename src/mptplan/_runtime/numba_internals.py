"""Every use of a name that Numba does not document. If one goes, planning still works, only more slowly.

| Name | Gives | Without it |
|---|---|---|
| The options `_nrt`, `no_cfunc_wrapper`, `no_cpython_wrapper` | Faster kernels and compiling | Left out |
| `JITCodeLibrary` and the steps of its `finalize` | Routines left to their kernels | Slower compiling |
| `Dispatcher._cache`, `CompileResult._reduce` and `._rebuild` | Our disk cache | Each process compiles |

Numba's own cache will not do. It misses an edit to a callee in another file, it runs a damaged file, and
two first runs at once can give one file name to different code.
"""

import pickle
from contextlib import suppress
from pkgutil import resolve_name
from typing import Any

import llvmlite.binding as llvm

from mptplan._runtime import kernel_cache

MISSING = (ImportError, AttributeError, TypeError)


def supported_options(**options: bool) -> dict[str, Any]:
    with suppress(*MISSING):
        known = resolve_name("numba.core.cpu:CPUTargetOptions")
        return {name: value for name, value in options.items() if hasattr(known, name)}
    return {}


def link_only_options() -> dict[str, Any]:
    """Return the options for a function that is only ever linked into a kernel.

    Numba would optimise it together with all that it calls, and make machine code of that. The kernel does
    both again with its own copy, so that machine code would never run.
    """
    with suppress(*MISSING):
        compiler: Any = resolve_name("numba.core.compiler:Compiler")
        library: Any = resolve_name("numba.core.codegen:JITCodeLibrary")
        if not (hasattr(library, "_finalized") and hasattr(library, "_get_module_for_linking")):
            return {}

        class LinkOnlyLibrary(library):
            _final_module: Any

            def _optimize_final_module(self) -> None:
                pass

            def _finalize_final_module(self) -> None:
                # Set the code aside for linking, and load only its variables, which Numba goes on to fill.
                self._finalized = True
                variables = self._get_module_for_linking().global_variables
                common = [str(variable) for variable in variables if variable.linkage == llvm.Linkage.common]
                self._final_module = llvm.parse_assembly("\n".join(common))
                super()._finalize_final_module()

        class LinkOnlyCompiler(compiler):
            def define_pipelines(self) -> Any:
                with suppress(*MISSING):
                    state = self.state
                    state.library = LinkOnlyLibrary(state.targetctx.codegen(), state.func_id.func_qualname)
                return super().define_pipelines()

        return {"pipeline_class": LinkOnlyCompiler}
    return {}


def attach_cache(dispatcher: Any, name: str) -> None:
    with suppress(*MISSING):
        dispatcher._cache.load_overload = lambda signature, context: _load(name, signature, context)
        dispatcher._cache.save_overload = lambda signature, compiled: _save(name, signature, compiled)


def _load(name: str, signature: object, context: object) -> object:
    if (stored := kernel_cache.read(name, str(signature))) is not None:
        with suppress(*MISSING):
            return resolve_name("numba.core.compiler:CompileResult")._rebuild(context, *pickle.loads(stored))
    kernel_cache.announce_compilation()
    return None


def _save(name: str, signature: object, compiled: Any) -> None:
    with suppress(*MISSING):
        # Code that holds an address of this process would crash any other.
        if not compiled.library.has_dynamic_globals:
            kernel_cache.write(name, str(signature), pickle.dumps(compiled._reduce()))
