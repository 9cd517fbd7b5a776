"""The steps that a merged program takes, in order."""

from functools import partial
from typing import TYPE_CHECKING

from pnacl_build.abi.files.stable_bodies import may_be_undefined
from pnacl_build.abi.files.stable_module import StableModule
from pnacl_build.abi.notes import VERSION
from pnacl_build.ir.target import Target
from pnacl_build.link.program import lacks
from pnacl_build.link.program.lacks import Step
from pnacl_build.link.resolution.merge import Merger
from pnacl_build.link.resolution.roots import Roots
from pnacl_build.passes.program import late_accesses, placement, relocation, remainders, sections
from pnacl_build.passes.program.control import jumps, tail_calls, throws
from pnacl_build.passes.program.unused import remove_unused
from pnacl_build.toolchain.installation import FROM_LIBCXX

if TYPE_CHECKING:
    from pnacl_build.plugins.records import Pipeline


def prepare(module: StableModule, target: Target, plugins: "Pipeline | None") -> None:
    """Brings a module up to date, and fits it to the machine, as it joins the link."""
    lacks.adopt_abi(module, target, plugins)
    if module.notes.version < VERSION:
        from pnacl_build.engine.edits import write_back

        for symbol in filter(may_be_undefined, module.definitions()):
            module.open(symbol)  # and so it gets its guards
        write_back(module)


def steps(merger: Merger, roots: Roots, closed: bool, plugins: Step | None) -> list[Step]:
    """The first built-in ones, in order. Those for the machine follow, and then plugins' passes."""
    program = merger.program
    steps: list[Step] = []
    if roots.construct and roots.construct.symbol:
        # A host may call an export without the entry point, so each one sees to the constructors.
        construct = program.symbols[merger.names[roots.construct.symbol]]
        steps.append(partial(placement.call_first, callee=construct, callers=roots.constructing))
    steps += [relocation.run, partial(placement.redirect, places=merger.places), sections.run]
    if merger.places or roots.sections:
        steps.append(relocation.run)  # for the words that have come to point into a long table
    steps += [remainders.run] * closed
    steps += control_steps(program, closed, plugins)
    return steps


def control_steps(program: StableModule, closed: bool, plugins: Step | None = None) -> list[Step]:
    """They may add thread-locals. Most programs need none of them."""
    steps: list[Step] = []
    # Only the C++ library throws, so a program that imports nothing from it has all that can.
    if closed or not any(map(FROM_LIBCXX.match, program.imports())):
        if throws.is_needed(program):
            steps.append(throws.run)
        else:
            program.notes.without_handlers.clear()
    steps += [jumps.run] * (closed and jumps.is_needed(program))
    if steps and plugins:
        steps.insert(0, plugins)  # a call that they add may unwind too
    return [tail_calls.run, *steps]


def take(steps: list[Step], program: StableModule, last: bool = True, final: bool = True) -> None:
    """Unless they are the `last`, what they leave unused stays, since a pass may yet call it.

    A `final` program is on its way to a machine, and no plugin will see it again.
    """
    edited = False
    for step in steps:
        step(program)
        if program.opened:
            from pnacl_build.engine.edits import write_back

            if not final:
                late_accesses.run(program)
            write_back(program)
            edited = True
    if edited and last:
        remove_unused(program)
