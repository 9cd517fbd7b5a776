"""Function signatures, of definitions and of calls alike. Interned, so `is` compares them."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache, cached_property

from pnacl_build.ir.types import PTR, Type


@dataclass(frozen=True, eq=False)
class Parameter:
    """A type with the attributes of a parameter, an argument or a result."""

    type: Type
    attributes: str
    byval: tuple[int, int] | None  # size and alignment of the copy

    @cached_property
    def text(self) -> str:
        return f"{self.type.text} {self.attributes}".rstrip()

    @property
    def signed(self) -> bool:
        return "signext" in self.attributes.split()

    @cached_property
    def essential(self) -> Parameter:
        """This without the attributes that leave the native calling convention alone."""
        words = [w for w in self.attributes.split() if w in ("signext", "zeroext", "inreg")]
        if self.byval:
            words.append("byval([{} x i8]) align {}".format(*self.byval))
        return parameter(self.type.spelled_out(), " ".join(words), self.byval)


@dataclass(frozen=True, eq=False)
class Signature:
    """A variadic call lists all of its arguments; the first `fixed` are the named ones."""

    result: Parameter
    parameters: tuple[Parameter, ...]
    fixed: int | None  # None unless variadic

    @staticmethod
    def of(
        result: Type | Parameter, parameters: Iterable[Type | Parameter], fixed: int | None = None
    ) -> Signature:
        return intern_signature(_described(result), tuple(map(_described, parameters)), fixed)

    @cached_property
    def text(self) -> str:
        """As in a declaration without its name: `signext i8 (ptr, ...)`."""
        named = [item.text for item in self.parameters[: self.fixed]]
        return f"{self.result_text} ({self.listed(named)})"

    @cached_property
    def function_type(self) -> str:
        """`i8 (ptr, ...)`."""
        named = [item.type.text for item in self.parameters[: self.fixed]]
        return f"{self.result.type.text} ({self.listed(named)})"

    @cached_property
    def result_text(self) -> str:
        return f"{self.result.attributes} {self.result.type.text}".lstrip()

    @property
    def _is_swift(self) -> bool:
        return self.result.attributes.startswith("swiftcc")

    @cached_property
    def places(self) -> tuple[int | None, ...]:
        """For each parameter of `padded`, its index here, or None if it is added."""
        every = range(len(self.parameters))
        if not self._is_swift:
            return tuple(every)
        named = every[: self.fixed]
        roles = [
            next((n for n in named if role in self.parameters[n].attributes.split()), None)
            for role in ("swiftself", "swifterror")
        ]
        return (*(n for n in named if n not in roles), *roles, *every[len(named) :])

    @cached_property
    def padded(self) -> Signature:
        """Under `swiftcc`, either side may leave out the context or the error slot.

        Here they are always the last two named parameters, and the convention is the usual one.
        """
        if not self._is_swift:
            return self
        parameters: list[Type | Parameter] = [
            PTR if n is None else self.parameters[n] for n in self.places
        ]
        fixed = None if self.fixed is None else self.fixed + self.places.count(None)
        result = parameter(self.result.type, self.result.attributes.replace("swiftcc", "").strip())
        return Signature.of(result, parameters, fixed)

    @cached_property
    def essential(self) -> Signature:
        """What a native caller must know: named parameters and their essential attributes."""
        if self._is_swift:
            return self.padded.essential
        named = tuple(item.essential for item in self.parameters[: self.fixed])
        return intern_signature(self.result.essential, named, self.fixed)

    @cached_property
    def shape(self) -> Signature:
        """The types alone. A call fits a function that has the same shape."""
        if self._is_swift:
            return self.padded.shape
        named = [item.type.spelled_out() for item in self.parameters[: self.fixed]]
        return Signature.of(self.result.type.spelled_out(), named, self.fixed)

    def listed(self, items: list[str]) -> str:
        return ", ".join(items if self.fixed is None else [*items, "..."])


def parameter(type: Type, attributes: str = "", byval: tuple[int, int] | None = None) -> Parameter:
    return _intern_parameter(type, attributes, byval)


def _described(item: Type | Parameter) -> Parameter:
    return item if isinstance(item, Parameter) else _intern_parameter(item, "", None)


_intern_parameter = cache(Parameter)
intern_signature = cache(Signature)
