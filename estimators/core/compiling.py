"""How kernels are compiled and cached, and the types that they share.

This is the only file that imports numba. It uses some of numba's private names, so pyproject.toml
bounds the version. Raise that bound when tests/estimators/core/test_compiling.py passes.
"""

import contextlib
import functools
import hashlib
import inspect
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any, cast

import numba
import numpy as np
from llvmlite import binding
from llvmlite import ir as llvm
from numba import _dynfunc  # pyright: ignore[reportAttributeAccessIssue]
from numba.core import cgutils, config, ir, types
from numba.core.analysis import compute_cfg_from_blocks, compute_use_defs
from numba.core.compiler import Compiler
from numba.core.compiler_lock import global_compiler_lock
from numba.core.compiler_machinery import register_pass
from numba.core.lowering import Lower
from numba.core.runtime.nrt import rtsys
from numba.core.targetconfig import ConfigStack
from numba.core.typed_passes import NativeLowering
from numba.extending import (
    lower_builtin,
    models,
    overload,
    register_jitable,
    register_model,
    type_callable,
)
from numpy.typing import NDArray

from .taking_turns import turn

Floats = NDArray[np.float64]
Singles = NDArray[np.float32]
Integers = NDArray[np.int64]
Flags = NDArray[np.bool_]
Record = Any  # One element of `records`; its fields are attributes.
Records = Any


# NaN means "unknown" everywhere, so the fastmath flags that assume it away stay off.
_ARITHMETIC: dict[str, Any] = {
    "fastmath": {"reassoc", "contract", "nsz"},
    "error_model": "numpy",
    "no_cfunc_wrapper": True,
}
# Counting references to array views costs more than a small estimator's arithmetic. Without the
# counts, code cannot allocate, which also proves that its memory is bounded.
_IN_PLACE: dict[str, Any] = {**_ARITHMETIC, "_nrt": False}


def records(shape: int | tuple[int, ...], **fields: Any) -> Records:
    """An array of small typed records. Each field starts at the value given, and has its type."""
    types = [(name, np.asarray(value).dtype) for name, value in fields.items()]
    array = np.zeros(shape, np.dtype(types, align=True)).view(np.recarray)
    for name, value in fields.items():
        array[name] = value
    return array


def kernel[F: Callable[..., Any]](function: F) -> F:
    """Compiled and cached, for Python to call. It works in place."""
    return _cached(function)


def inline[F: Callable[..., Any]](function: F) -> F:
    """Compiled into the kernels that call it. It works in place."""
    return cast(F, register_jitable(**_step_options(forceinline=True))(function))


def subroutine[F: Callable[..., Any]](function: F) -> F:
    """As `inline`, but LLVM may keep one copy and call it: for large or rarely used steps."""
    return cast(F, register_jitable(**_step_options(forceinline=False))(function))


def in_order[F: Callable[..., Any]](function: F) -> F:
    """As `inline`, but sums keep their order. A recursion is thrice as quick if its newest value
    comes last."""
    options = {**_step_options(forceinline=True), "fastmath": {"contract", "nsz"}}
    return cast(F, register_jitable(**options)(function))


def _step_options(*, forceinline: bool) -> Any:
    return {**_IN_PLACE, "forceinline": forceinline, "pipeline_class": _Step}


_implementations: dict[Callable[..., Any], dict[type, Callable[..., Any]]] = {}


def interface[F: Callable[..., Any]](declaration: F) -> F:
    """Declares a function that each estimator implements for its own state, the first argument.

    The choice is made while compiling. Passing functions to a shared kernel would do the same,
    but numba cannot cache that. A state that does not implement it gets the declaration's body.
    """
    by_state: dict[type, Callable[..., Any]] = {}

    @functools.wraps(declaration)
    def call(*args: Any) -> Any:
        return by_state.get(type(args[0]), declaration)(*args)

    def choose(*kinds: Any) -> Callable[..., Any]:
        return by_state.get(kinds[0].instance_class, declaration)

    overload(call, jit_options=_step_options(forceinline=True), strict=False)(choose)
    _implementations[call] = by_state
    return cast(F, call)


def implements[F: Callable[..., Any]](
    declared: Callable[..., Any], state: type | None = None
) -> Callable[[F], F]:
    """Serves an `interface` for `state`: by default, the first parameter's annotation."""

    def register(implementation: F) -> F:
        first, *_ = inspect.signature(implementation).parameters.values()
        _implementations[declared][state or first.annotation] = implementation
        return implementation

    return register


class _Referenced(llvm.LoadInstr):
    """A value in memory that stays as it is while the function runs."""


def _referenced(builder: Any, pointer: Any) -> Any:
    value = builder.load(pointer)
    value.__class__ = _Referenced
    return value


class _ByReference(models.TupleModel):
    """numba would pass a state as its hundreds of words, and compile each copy of each."""

    def get_argument_type(self) -> Any:
        return self.get_value_type().as_pointer()

    def as_argument(self, builder: Any, value: Any) -> Any:
        if isinstance(value, _Referenced):
            return value.operands[0]
        return cgutils.alloca_once_value(builder, value)

    def from_argument(self, builder: Any, value: Any) -> Any:
        return _referenced(builder, value)


@register_model(types.NamedTuple)
def _model_of(manager: Any, kind: Any) -> Any:
    """Other libraries' tuples stay as numba has them."""
    is_ours = kind.instance_class.__module__.partition(".")[0] == __name__.partition(".")[0]
    return (_ByReference if is_ours else models.TupleModel)(manager, kind)


class _Builder(llvm.IRBuilder):
    def extract_value(self, agg: Any, idx: Any, name: str = "") -> Any:
        """A field that was put in by the same function needs no instruction to take it out."""
        path = list(idx) if isinstance(idx, tuple | list) else [idx]
        if isinstance(agg, _Referenced) and len(path) == 1:
            return _referenced(self, cgutils.gep_inbounds(self, agg.operands[0], 0, *path))
        source = agg
        while isinstance(source, llvm.InsertValue) and len(source.indices) == len(path) == 1:
            if list(source.indices) == path:
                return source.value
            source = source.aggregate
        return super().extract_value(agg, idx, name)


class _Lower(Lower):
    """An estimator's state has hundreds of fields, and LLVM is slow to undo each copy of them."""

    def setup_function(self, fndesc: Any) -> None:
        super().setup_function(fndesc)
        self.builder.__class__ = _Builder

    def _find_singly_assigned_variable(self) -> None:
        """numba stores on the stack whatever outlives its block, even if it never changes.

        It needs that to count references, which no code here does.
        """
        super()._find_singly_assigned_variable()
        assigned = [
            (statement.target.name, label)
            for label, block in self.blocks.items()
            for statement in block.find_insts(ir.Assign)
        ]
        counts = Counter(name for name, _ in assigned)
        dominators = compute_cfg_from_blocks(self.blocks).dominators()
        uses = compute_use_defs(self.blocks).usemap
        for name, home in assigned:
            if counts[name] > 1 or not isinstance(self.typeof(name), types.BaseTuple | types.Array):
                continue
            users = [label for label, names in uses.items() if name in names]
            # Blocks are lowered in the order of their labels.
            if all(home < label and home in dominators[label] for label in users):
                self._singly_assigned_vars.add(name)


@register_pass(mutates_CFG=True, analysis_only=False)
class _Lowering(NativeLowering):
    _name = "duhamel_lowering"

    @property
    def lowering_class(self) -> Any:
        return _Lower


class _Pipeline(Compiler):
    """What kernels and steps share. Each says how its code is finished."""

    def define_pipelines(self) -> Any:
        state: Any = self.state
        state.library = state.targetctx.codegen().create_library(state.func_id.func_name)
        state.library.enable_object_caching()
        self.arrange_finish(state.library, state.targetctx)
        # numba compiles a step again for each set of flags that its callers show it.
        shown: Any = ConfigStack().top()
        shown.forceinline, shown.no_cpython_wrapper, shown.release_gil = True, True, False
        (pipeline,) = super().define_pipelines()
        pipeline.passes = [
            (_Lowering if one is NativeLowering else one, purpose)
            for one, purpose in pipeline.passes
        ]
        pipeline.finalize()
        return [pipeline]

    def arrange_finish(self, library: Any, context: Any) -> None:
        raise NotImplementedError


class _Step(_Pipeline):
    """Leaves the optimising and the machine code to the kernels, which take copies of a step.

    numba would do both for the step with all that it calls, and so again at each level of calls.
    """

    def arrange_finish(self, library: Any, context: Any) -> None:
        def entry_without_code(library: Any, description: Any, environment: Any) -> Any:
            """numba knows a step by its entry point, which Python never calls."""
            library.finalize()
            module, name = description.lookup_module(), description.qualname
            return _dynfunc.make_function(module, name, "", 0, environment, (library,))

        library._optimize_final_module = lambda: None
        library._finalize_final_module = lambda: setattr(library, "_finalized", True)
        context.get_executable = entry_without_code


class _SelfContained(_Pipeline):
    """Gives a kernel private copies of all that it calls.

    Otherwise it would use whichever copy the process loaded first. Copies are optimised apart and
    round differently, so a first start and a restart would not agree to the last digit.
    """

    def arrange_finish(self, library: Any, context: Any) -> None:
        def optimise_privately() -> None:
            for function in library._final_module.functions:
                if function.linkage.name == "linkonce_odr":
                    function.linkage = "internal"
            # numba's own method makes a pass before this one, to prune reference counts.
            tuning = binding.create_pipeline_tuning_options(speed_level=3)
            # Copies of each loop's body take long to compile, and gain nothing here.
            tuning.loop_unrolling = tuning.loop_interleaving = False
            builder = binding.create_pass_builder(library.codegen._tm, tuning)
            builder.getModulePassManager().run(library._final_module, builder)

        library._optimize_final_module = optimise_privately


def was_never_compiled(callee: Any) -> bool:
    """Whether a kernel has a cache with nothing in it, as after an installation or an upgrade."""
    folder = hasattr(callee, "stats") and callee.stats.cache_path
    return bool(folder) and not any(Path(folder).glob(f"*.{callee.__name__}-*.nbi"))


def address_of(callee: Any, *arguments: Any) -> Any:
    """For `call_at`. It compiles or loads the kernel for the types of these arguments."""
    if not hasattr(callee, "overloads"):  # NUMBA_DISABLE_JIT
        return callee
    kinds = tuple(map(callee.typeof_pyval, arguments))
    if kinds not in callee.overloads:
        callee.compile(kinds)
    result = callee.overloads[kinds]
    return result.library.get_pointer_to_function(result.fndesc.llvm_func_name)


def call_at(address: Any, arguments: tuple[Any, ...]) -> None:
    """Calls a kernel that returns nothing, without a copy of it that would have to be compiled.

    Nothing checks that the arguments have the types and layouts that `address_of` was shown.
    """
    address(*arguments)


@type_callable(call_at)
def _type_call_at(_: Any) -> Callable[..., Any]:
    return lambda address, arguments: types.none


@lower_builtin(call_at, types.Integer, types.BaseTuple)
def _lower_call_at(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    address, arguments = values
    kinds = signature.args[1].types
    convention = context.call_conv
    callee = builder.inttoptr(address, convention.get_function_type(types.none, kinds).as_pointer())
    unpacked = cgutils.unpack_tuple(builder, arguments, len(kinds))
    status, _ = convention.call_function(builder, callee, types.none, kinds, unpacked)
    with cgutils.if_unlikely(builder, status.is_error):
        convention.return_status_propagate(builder, status)
    return context.get_dummy_value()


def prefetch(address: int) -> None:
    """Asks the processor to bring this memory near. A wrong address does no harm."""


@type_callable(prefetch)
def _type_prefetch(_: Any) -> Callable[..., Any]:
    return lambda address: types.none


@lower_builtin(prefetch, types.Integer)
def _lower_prefetch(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    word = cgutils.int32_t
    kind = llvm.FunctionType(llvm.VoidType(), [cgutils.voidptr_t, word, word, word])
    function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
    to_read, nearest_cache, as_data = word(0), word(3), word(1)
    address = builder.inttoptr(values[0], cgutils.voidptr_t)
    builder.call(function, [address, to_read, nearest_cache, as_data])
    return context.get_dummy_value()


def _cached[F: Callable[..., Any]](function: F) -> F:
    options = {**_IN_PLACE, "forceinline": False, "pipeline_class": _SelfContained}
    dispatcher: Any = numba.njit(nogil=True, **options)(function)
    if dispatcher is function:  # NUMBA_DISABLE_JIT
        return function
    settings: Any = config
    folder = Path(inspect.getfile(function)).parent
    chosen = settings.CACHE_DIR
    library = Path(__file__).parents[1]
    # A kernel outside the library may call the library's steps too.
    roots = (library,) if folder.is_relative_to(library) else (library, folder)
    settings.CACHE_DIR = str(Path(chosen or folder / "__pycache__", _digest(roots)))
    with contextlib.suppress(RuntimeError):  # Nowhere to write: compile at every start.
        dispatcher.enable_caching()
        _load_without_the_compiler(dispatcher._cache)
        _compile_in_turns(dispatcher)
    settings.CACHE_DIR = chosen
    return dispatcher


def _load_without_the_compiler(cache: Any) -> None:
    """numba would first import all that it can compile, which takes longer than the loading."""

    def load(signature: Any, context: Any) -> Any:
        rtsys.initialize(context)
        with cache._guard_against_spurious_io_errors():
            return cache._load_overload(signature, context)

    cache.load_overload = load


def _compile_in_turns(dispatcher: Any) -> None:
    """Of shards that start together, one compiles a kernel and the others load it."""
    compile_or_load = dispatcher.compile

    def compile_in_turn(signature: Any) -> Any:
        folder = dispatcher.stats.cache_path
        if folder is None:
            return compile_or_load(signature)
        # An estimator's state is known by its class, whose module numba's name for it leaves out.
        classes = [getattr(one, "instance_class", None) for one in signature]
        job = _hashed(f"{dispatcher.__name__} {signature} {classes}".encode())
        # numba's own lock comes first, or two threads could each hold what the other needs.
        with global_compiler_lock, turn(Path(folder, f"{job}.lock")):
            return compile_or_load(signature)

    dispatcher.compile = compile_in_turn


@functools.cache
def _digest(folders: tuple[Path, ...]) -> str:
    """Names the cache after all the folders' source: numba misses edits in other files."""
    return f"kernels-{_hashed(b''.join(map(_source_hash, folders)))}"


@functools.cache
def _source_hash(folder: Path) -> bytes:
    sources = [path.read_bytes() for path in sorted(folder.rglob("*.py"))]
    return hashlib.sha256(b"".join(sources)).digest()


def _hashed(text: bytes) -> str:
    return hashlib.sha256(text).hexdigest()[:12]
