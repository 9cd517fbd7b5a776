"""A module: its target, its symbols, and the text that nothing looks into."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING

from pnacl_build.ir.layout import Layout
from pnacl_build.ir.positions import Position, read_positions
from pnacl_build.ir.reading.syntax import Syntax
from pnacl_build.ir.symbols import Symbol
from pnacl_build.ir.target import Target

if TYPE_CHECKING:
    from pnacl_build.ir.building.builder import Builder
    from pnacl_build.ir.function import Function
    from pnacl_build.ir.reading.shapes import Shapes
    from pnacl_build.ir.values import Instruction, Value


@dataclass(frozen=True)
class Goal:
    """What the passes are lowering towards."""

    target: Target = Target(ordinary=True)  # noqa: RUF009
    exceptions: str = "refuse"
    intrinsics: Mapping[str, Callable[[Builder, Instruction], Value | None]] = field(
        default_factory=dict
    )
    settings: Mapping[str, object] = field(default_factory=dict)

    @property
    def int_bits(self) -> int:
        return self.target.int_bits


class Module:
    can_define_imports = False  # whether a pass may ask for a variable that is only declared

    def __init__(self, layout: str, triple: str) -> None:
        self.layout = Layout(layout)
        self.triple = triple
        self.goal = Goal()
        self.symbols: dict[str, Symbol] = {}
        self.syntax = Syntax(self.layout, self.symbols)
        self.head = ""  # target, module assembly, types and comdats
        self.tail = ""  # attribute groups and metadata
        self.attribute_groups: dict[str, str] = {}
        # For each function, the blocks whose address is taken, in a fixed order.
        self.address_taken: dict[str, list[str]] = {}
        self.unprinted = False  # whether its text is a compiler's, and LLVM has not respelled it
        self.functions: list[Function] = []  # filled only for passes over the whole module

    @cached_property
    def shapes(self) -> Shapes:
        from pnacl_build.ir.reading.shapes import Shapes

        return Shapes(self)

    @cached_property
    def positions(self) -> dict[str, Position]:
        return read_positions(self.tail)

    def attributes(self, text: str) -> str:
        """`text` with each attribute group (`#3`) replaced by its contents."""
        return re.sub(r"#\d+", lambda found: self.attribute_groups.get(found[0], ""), text)
