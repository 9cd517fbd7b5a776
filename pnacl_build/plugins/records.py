"""What plugins hand to the pipeline, and the pipeline that results."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from pnacl_build.ir.target import Target

if TYPE_CHECKING:
    from pnacl_build.ir.building.builder import Builder
    from pnacl_build.ir.function import Function
    from pnacl_build.ir.module import Module
    from pnacl_build.ir.values import Instruction, Value

# In order. The built-in passes fill "values" and "words"; the others are for plugins.
STAGES = {
    "input": "the IR as the compiler wrote it",
    "values": "aggregates, vectors and intrinsics are being lowered",
    "scalar": "no aggregates; integers still have any width",
    "words": "integers are being lowered",
    "legal": "only the output's types and operations remain, and no others may be added",
}
PROGRAM = "program"  # as a stage: the pass waits for the link, and is ordered as if it had no stage


@dataclass(frozen=True, kw_only=True)
class Pass:
    """`before` and `after` hold pass or stage names, as a list or as {name: reason}."""

    name: str
    purpose: str
    stage: str | None = None
    before: Iterable[str] = ()
    after: Iterable[str] = ()
    profiles: tuple[str, ...] | None = None  # None: every profile
    outputs: Sequence[str] = ()  # suffixes of the side outputs that it `record`s text for
    lack: str | None = None  # it runs only for a machine that lacks this


@dataclass(frozen=True, kw_only=True)
class FunctionPass(Pass):
    """Rewrites one function, knowing only that function. Runs in parallel and is cached."""

    run: Callable[[Function], None]


@dataclass(frozen=True, kw_only=True)
class ModulePass(Pass):
    """Sees every function at once, so the module is lowered in one process and not cached."""

    run: Callable[[Module], None]


@dataclass(frozen=True, kw_only=True)
class Intrinsic:
    """Lowers calls of one intrinsic, named without its type suffixes (`llvm.ctpop`)."""

    name: str
    lower: Callable[[Builder, Instruction], Value | None]


@dataclass(frozen=True, kw_only=True)
class Rule:
    """A checker rule: no line of stable output may match the regular expression `forbids`."""

    name: str
    forbids: str
    message: str


@dataclass(frozen=True, kw_only=True)
class Pipeline:
    """Everything that decides the output, resolved from the options and the plugins."""

    passes: tuple[FunctionPass | ModulePass, ...]
    stable: bool  # write the stable form, not ordinary IR
    int_bits: int
    exceptions: str  # "lower", "abort" or "refuse"
    without: frozenset[str] = frozenset()
    intrinsics: Mapping[str, Intrinsic] = field(default_factory=dict)
    rules: tuple[Rule, ...] = ()
    settings: Mapping[str, object] = field(default_factory=dict)  # values of plugins' options
    # The plugin behind each third-party pass, intrinsic and rule, by name.
    providers: Mapping[str, str] = field(default_factory=dict)
    options: Mapping[str, str] = field(default_factory=dict)  # a digest of each plugin's own
    fingerprint: str = ""  # digest of all of the above, of all code involved, and of LLVM
    portable: bool = True  # whether another process can resolve the same pipeline

    @property
    def target(self) -> Target:
        return Target(self.int_bits, self.without, ordinary=not self.stable)

    def outputs(self, program: bool) -> list[str]:
        """The suffixes of the files that go beside a module or a program."""
        running = [each for each in self.passes if program or each.stage != PROGRAM]
        return sorted({suffix for each in running for suffix in each.outputs})

    def rules_for(self, program: bool) -> list[Rule]:
        """A plugin's rules wait for the link if one of its passes does."""
        late = {self.providers.get(each.name) for each in self.passes if each.stage == PROGRAM}
        return [rule for rule in self.rules if program or self.providers[rule.name] not in late]

    def marks(self, program: bool) -> dict[str, str]:
        """What plugins do to a module or a program, as its link comments name it, and which do."""
        active = [each for each in self.passes if each.lack in (None, *self.without)]
        names = [each.name for each in active if program or each.stage != PROGRAM]
        return {n: self.providers[n] for n in (*names, *self.intrinsics) if n in self.providers}
