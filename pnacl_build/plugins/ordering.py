"""The order of passes, from their stages and constraints alone."""

from collections.abc import Callable, Mapping
from graphlib import CycleError, TopologicalSorter
from heapq import heappop, heappush
from itertools import pairwise

from pnacl_build.plugins.options import names, unknown
from pnacl_build.plugins.records import PROGRAM, STAGES, Pass
from pnacl_build.support.errors import PNaClError

# Passes sort before the ends of stages, so a pass runs in the earliest stage that it may.
_START, _PASS, _END = range(3)
_Node = tuple[int, str]


def order(passes: Mapping[str, Pass], describe: Callable[[str], str]) -> list[str]:
    """All the names in `passes`, with ties in order of name. `describe` is for messages."""
    graph: TopologicalSorter[_Node] = TopologicalSorter()
    for earlier, later in pairwise((end, stage) for stage in STAGES for end in (_START, _END)):
        graph.add(later, earlier)

    def node(owner: str, name: str, end: int) -> _Node:
        if name in passes:
            return _PASS, name
        if name in STAGES:
            return end, name
        raise PNaClError(f"{describe(owner)}: {unknown('pass or stage', name, [*passes, *STAGES])}")

    for name, each in passes.items():
        this = (_PASS, name)
        before, after = names(each.before), names(each.after)
        graph.add(this, *(node(name, other, _END) for other in after))
        for other in before:
            graph.add(node(name, other, _START), this)
        stated = None if each.stage == PROGRAM else each.stage
        if stage := stated or (None if before or after else "input"):
            if stage not in STAGES:
                raise PNaClError(f"{describe(name)}: {unknown('stage', stage, [*STAGES, PROGRAM])}")
            graph.add(this, (_START, stage))
            graph.add((_END, stage), this)

    try:
        graph.prepare()
    except CycleError as error:
        steps = [
            describe(name) if kind == _PASS else f"stage {name!r}" for kind, name in error.args[1]
        ]
        cycle = ", before ".join([*dict.fromkeys(steps), steps[0]])
        raise PNaClError(f"the passes' constraints form a cycle: {cycle}") from None
    ready: list[_Node] = []
    result = []
    while graph.is_active():
        for found in graph.get_ready():
            heappush(ready, found)
        result.append(heappop(ready))
        graph.done(result[-1])
    return [name for kind, name in result if kind == _PASS]
