"""The built-in passes and profiles. Each constraint on the order comes with its reason."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from importlib import import_module
from typing import TYPE_CHECKING

from pnacl_build.plugins.records import FunctionPass

if TYPE_CHECKING:
    from pnacl_build.ir.function import Function


def _pass(
    name: str, code: str, purpose: str, after: Mapping[str, str], stage: str = "values"
) -> FunctionPass:
    """`code` is imported when it first runs, so that a build with nothing to do loads none."""
    module, _, attribute = code.partition(":")
    loaded: list[Callable[[Function], None]] = []

    def run(function: "Function") -> None:
        if not loaded:
            loaded.append(
                getattr(import_module(f"pnacl_build.passes.{module}"), attribute or "run")
            )
        loaded[0](function)

    return FunctionPass(name=name, run=run, purpose=purpose, stage=stage, after=after)


def _without(lack: str, purpose: str, after: Mapping[str, str]) -> FunctionPass:
    """A pass that runs only for a machine that has this lack."""
    made = _pass(f"without-{lack}", f"without.{lack}", purpose, after, stage="words")
    return replace(made, lack=lack)


PASSES = (
    _pass(
        "conventions", "calls.conventions",
        "what attributes and calling conventions say is put into the calls, or is refused",
        {},
    ),
    _pass(
        "exceptions", "control.exceptions",
        "invoke, landingpad and resume become calls that the linker replaces",
        {"conventions": "a refusal should show the input's own instruction"},
    ),
    _pass(
        "control-flow", "control.flow",
        "invoke and indirectbr become br and switch; unreachable blocks go",
        {"exceptions": "it drops or refuses the handlers that are left"},
    ),
    _pass(
        "supported-types", "supported",
        "refuses types that have no stable form",
        {"control-flow": "dropped exception pads take their tokens with them"},
    ),
    _pass(
        "constants", "constant_expressions",
        "constant expressions and aliases leave the operands",
        {"supported-types": "a refusal should show the input's own instruction"},
    ),
    _pass(
        "freezes", "poison.freezes",
        "a frozen value that may be uninitialised goes through a volatile move",
        {"constants": "it follows values from instruction to instruction"},
    ),
    _pass(
        "plugin-intrinsics", "intrinsics.dispatch:run_plugins",
        "intrinsics that plugins lower",
        {"freezes": "their rules then meet no expressions, and hide nothing from it"},
    ),
    _pass(
        "overflow", "integers.overflow",
        "arithmetic with overflow becomes arithmetic and a comparison",
        {"plugin-intrinsics": "plugins see each intrinsic first"},
    ),
    _pass(
        "atomics", "intrinsics.atomics",
        "atomic operations become llvm.nacl.atomic or libatomic calls",
        {"overflow": "a fixed order keeps the output the same"},
    ),
    _pass(
        "intrinsics", "intrinsics.dispatch",
        "other intrinsics become instructions, library calls or imports",
        {"atomics": "a floating-point atomicrmw uses intrinsics"},
    ),
    _pass(
        "special-calls", "calls.special",
        "empty assembly, setjmp, and calls that disagree with their callee",
        {"intrinsics": "a library call may disagree with the module's own declaration"},
    ),
    _pass(
        "tail-calls", "control.tail_calls",
        "guaranteed tail calls are marked for the linker",
        {"special-calls": "a marker hides the callee"},
    ),
    _pass(
        "signatures", "calls.signatures",
        "definitions and calls take the stable calling convention",
        {
            "special-calls": "a mismatch shows only in the original signatures",
            "tail-calls": "their `byval` copies must not be made in the frame",
        },
    ),
    _pass(
        "structs", "aggregates.structs",
        "struct and array registers become their members",
        {"signatures": "it takes arguments apart with extractvalue"},
    ),
    _pass(
        "vectors", "aggregates.vectors",
        "vectors become their lanes",
        {"structs": "members can be vectors"},
    ),
    _pass(
        "addresses", "aggregates.addresses",
        "getelementptr becomes steps with one index each",
        {"vectors": "lanes of addresses are simpler one by one"},
    ),
    _pass(
        "pointers", "aggregates.pointers",
        "offsets and stack objects are counted in bytes, in i32",
        {"addresses": "it scales one index at a time"},
    ),
    _pass(
        "floats", "floats.operations",
        "fneg is spelled out; half and fp128 arithmetic calls compiler-rt",
        {"vectors": "routines take scalars"},
    ),
    _without("float", "float and double arithmetic calls compiler-rt", {}),
    _pass(
        "volatiles", "intrinsics.atomics:run_on_volatiles",
        "volatile accesses become sequentially consistent atomic ones",
        {"without-float": "a fixed order keeps the output the same"},
        stage="words",
    ),
    _pass(
        "integers", "integers.widths",
        "wide and odd integers become words",
        {"volatiles": "it cuts values up with wide shifts"},
        stage="words",
    ),
    _pass(
        "booleans", "integers.booleans",
        "arithmetic, comparisons and memory accesses leave i1",
        {"integers": "lanes of i1 may appear until then"},
        stage="words",
    ),
    _pass(
        "guards", "poison.guards",
        "shifts and conversions to integers get operands that are in range",
        {"booleans": "every pass before it may add a shift or a conversion"},
        stage="words",
    ),
    _without(
        "intrinsics", "intrinsics become helpers",
        {"guards": "it can tell that a count of bits is a small shift"},
    ),
    _without(
        "unaligned", "accesses that may be misaligned are made in pieces",
        {"without-intrinsics": "a fixed order keeps the output the same"},
    ),
    _without(
        "narrow", "i8 and i16 values are held in i32",
        {"without-unaligned": "its pieces are narrow"},
    ),
    _without(
        "switch", "a switch becomes a tree of branches",
        {"without-narrow": "it widens a switch once, and a tree at each branch"},
    ),
    _without(
        "multiply", "multiplication becomes shifts and additions",
        {"without-switch": "a fixed order keeps the output the same"},
    ),
    _without(
        "divide", "division becomes shifts and subtractions",
        {"without-multiply": "a fixed order keeps the output the same"},
    ),
    _without(
        "alloca", "a program's stack objects move to a stack in memory",
        {"without-divide": "any pass before it may add a stack object"},
    ),
)  # fmt: skip

PROFILES = {
    "stable": tuple(each.name for each in PASSES),
    "scalar": ("plugin-intrinsics", "overflow", "structs", "addresses", "integers"),
}
