"""Global symbols: functions, variables and aliases."""

from __future__ import annotations

import re
from collections.abc import Callable
from functools import cached_property

from pnacl_build.ir.signature import Signature
from pnacl_build.ir.text import name_of
from pnacl_build.ir.types import PTR, Type, primitive
from pnacl_build.ir.values import Value

LAST_PRIORITY = 65535  # of a constructor, and the default
LINKAGES = frozenset((
    "private", "internal", "available_externally", "linkonce", "weak", "common", "appending",
    "extern_weak", "linkonce_odr", "weak_odr",
))  # fmt: skip
_ADDRESS_SPACE = re.compile(r" addrspace\(\d+\)")


class Symbol(Value):
    """As an operand, a symbol is its address. `before` and `after` hold the text around it."""

    def __init__(self, ref: str, before: str, after: str, defined: bool) -> None:
        space = _ADDRESS_SPACE.search(f" {before}{after}")
        super().__init__(primitive("ptr" + space[0]) if space else PTR, ref)
        self.before = before  # linkage and the like, with a trailing space
        self.after = after
        first = before.partition(" ")[0]
        self.linkage = first if first in LINKAGES else "external"
        self.defined = defined

    @property
    def name(self) -> str:
        return name_of(self.ref)

    @property
    def is_local(self) -> bool:
        return self.linkage in ("private", "internal")

    @property
    def is_imported(self) -> bool:
        """Whether its real definition is in another module."""
        return not self.defined or self.linkage == "available_externally"

    @property
    def is_replaceable(self) -> bool:
        """Whether the linker may choose another module's definition."""
        return not self.is_local and self.linkage != "external"

    @property
    def is_interposable(self) -> bool:
        """Whether that definition may be more than a copy of this one."""
        return self.is_replaceable and not self.linkage.endswith("_odr")


class FunctionSymbol(Symbol):
    def __init__(
        self, ref: str, signature: Signature, before: str = "", after: str = "", body: str = ""
    ) -> None:
        super().__init__(ref, before, after, bool(body))
        self.signature = signature
        self.body = body  # the unread text of its blocks
        self.parameter_refs: list[str] = []


class Helper(FunctionSymbol):
    """A function that a pass asked for. `build` gets a builder and the parameters."""

    def __init__(
        self, ref: str, signature: Signature, build: Callable[..., Value | None], after: str
    ) -> None:
        super().__init__(ref, signature, "internal ", after)
        self.defined = True
        self.build = build


class Structor(Helper):
    """A constructor or a destructor that a pass asked for. Each module has its own."""

    table: str  # such as `@llvm.global_ctors`
    priority: int


class OtherSignature(FunctionSymbol):
    """An imported function, as seen by a call that disagrees with its declaration."""

    def __init__(self, ref: str, signature: Signature, meant: Symbol) -> None:
        super().__init__(ref, signature)
        self.meant = meant


class Variable(Symbol):
    def __init__(
        self,
        ref: str,
        value_type: Type,
        before: str,
        read_initializer: Callable[[], Value] | None,
        after: str = "",
    ) -> None:
        super().__init__(ref, before, after, read_initializer is not None)
        self.value_type = value_type
        self._read_initializer = read_initializer
        self.may_hold_addresses = True
        self.kept = False  # whether the pass that asked for it wants it even if it is not used

    @cached_property
    def initializer(self) -> Value | None:
        return self._read_initializer() if self._read_initializer else None

    @property
    def constant(self) -> bool:
        return self.before.endswith("constant ")

    @property
    def thread_local(self) -> bool:
        return "thread_local" in self.before

    @property
    def align(self) -> int | None:
        found = re.search(r", align (\d+)", self.after)
        return int(found[1]) if found else None


class Alias(Symbol):
    """An alias or an ifunc. `type_text` may be a function type."""

    computed = True

    def __init__(
        self, ref: str, before: str, type_text: str, read_target: Callable[[], Value], after: str
    ) -> None:
        super().__init__(ref, before, after, True)
        self.type_text = type_text
        self._read_target = read_target

    @cached_property
    def target(self) -> Value:
        return self._read_target()
