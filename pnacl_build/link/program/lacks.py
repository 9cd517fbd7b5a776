"""What a link does for a machine that lacks things, beyond the passes of `passes/without`."""

import re
from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING

from pnacl_build.abi.files.stable_module import StableModule
from pnacl_build.ir.target import Target
from pnacl_build.passes.program import threads
from pnacl_build.support.errors import PNaClError

if TYPE_CHECKING:
    from pnacl_build.plugins.records import Pipeline

Step = Callable[[StableModule], None]

_STACK_INTRINSICS = ("@llvm.stacksave", "@llvm.stackrestore")
_FLOAT_ROUTINE = re.compile(
    r"@(?:__(?:add|sub|mul|eq|[lg][et]|unord|extend|trunc)(?:[hsdt]f)+[23]|pnacl\.frem\..*)"
)


def target_of(modules: Sequence[StableModule], without: Iterable[str]) -> Target:
    """A program is for the same machine as each of its modules."""
    lacks = frozenset(without).union(*(module.notes.without for module in modules))
    return Target(modules[0].notes.int_bits, lacks)


def adopt_abi(module: StableModule, target: Target, plugins: "Pipeline | None") -> None:
    """Lowers a module again, if it has floats or misaligned accesses that the machine lacks."""
    own = module.notes.target.abi
    if "float" in own.without - target.without:
        raise PNaClError(
            "this module passes floats in integers, and the program's modules do not; link with "
            "--without float (PNACL_WITHOUT)",
            module.name,
        )
    if target.abi.without - own.without:
        from pnacl_build.engine.driver import Run, lower_stable
        from pnacl_build.engine.edits import built_in_pipeline
        from pnacl_build.link.program import legalisers

        if plugins and plugins.rules:
            legalisers.run_again(module, plugins)
        lower_stable(module, built_in_pipeline(target.abi), Run(name=module.name))


class FloatRoutines:
    """The part of the C library that a program without floats gets even if it is not closed."""

    overridable = True

    def __init__(self, target: Target, triple: str, notify: Callable[[str], None]) -> None:
        from pnacl_build.toolchain.libraries import Runtime

        self._library, self._triple = Runtime("c", target, notify), triple

    def member(self, ref: str) -> StableModule | None:
        module = self._library.member(ref) if _FLOAT_ROUTINE.fullmatch(ref) else None
        if module:  # their parameters are scalars, so they serve any source triple
            module.notes.triple = module.triple = self._triple
        return module


def steps(target: Target, stack_size: int, closed: bool, single_threaded: bool) -> list[Step]:
    """They end with thread-locals, of which the stack may be one."""

    def has_threads(program: StableModule) -> bool:
        return not single_threaded and threads.starts_threads(program)

    def provide_stack(program: StableModule) -> None:
        from pnacl_build.passes.program import stack

        if "alloca" in target.without or program.users_of(_STACK_INTRINSICS):
            stack.provide(program, stack_size, for_each_thread=has_threads(program))

    def drop_thread_pointer(program: StableModule) -> None:
        if not has_threads(program):
            threads.share_thread_locals(program)

    found: list[Step] = [provide_stack] * bool(target.without & {"alloca", "intrinsics"})
    if "intrinsics" in target.without:
        found += [_refuse_jumps] * (not closed) + [drop_thread_pointer]
    return [
        *found,
        threads.make_single_threaded if single_threaded else threads.lay_out_thread_locals,
    ]


def _refuse_jumps(program: StableModule) -> None:
    for user in program.users_of(["@llvm.nacl.setjmp", "@llvm.nacl.longjmp"]):
        raise PNaClError(
            f"{user.name} uses setjmp or longjmp, which are intrinsics unless the program is "
            "closed; link with --libc (PNACL_LIBC), or let the machine have `intrinsics`"
        )
