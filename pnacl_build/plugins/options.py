"""What a user asks of the pipeline, in the same words for the builders, the command and the API."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from pnacl_build.ir.target import DEFAULT_STACK_SIZE, LACKS
from pnacl_build.support.errors import PNaClError

PROJECT = "pnacl_build"  # pluggy's project name, and the entry-point group
_TRUTH = dict.fromkeys(("1", "true", "yes", "on"), True)
_TRUTH |= dict.fromkeys(("0", "false", "no", "off", ""), False)
_SINGULAR_FLAGS = {
    "exports": "--export",
    "allow_imports": "--allow-import",
    "block_plugins": "--block-plugin",
    "disable_passes": "--disable-pass",
}


@dataclass(frozen=True, kw_only=True)
class Option:
    """An option `max_depth` is the flag `--max-depth` and the variable `PNACL_MAX_DEPTH`.

    Values take the type of `default`. A default of None stands for a string that is not given.
    """

    name: str
    default: bool | int | float | str | tuple[str, ...] | None
    help: str
    choices: tuple[object, ...] = ()

    @property
    def flag(self) -> str:
        return _SINGULAR_FLAGS.get(self.name) or "--" + self.name.replace("_", "-")

    @property
    def variable(self) -> str:
        return "PNACL_" + self.name.upper()

    def parse(self, value: object) -> Any:
        """`value`, which may be text from a command line, as this option's type."""
        if value is None:
            return self.default
        try:
            parsed = self._convert(value)
            if self.choices and isinstance(parsed, tuple):
                return self._chosen(parsed)
            if not self.choices or parsed in self.choices:
                return parsed
        except (KeyError, TypeError, ValueError):
            pass
        kinds = {bool: "true or false", int: "an integer", float: "a number"}
        wanted = " or ".join(map(str, self.choices)) or kinds.get(type(self.default), "a list")
        raise PNaClError(f"{self.variable} ({self.flag}) must be {wanted}, not {value!r}")

    def _chosen(self, given: tuple[str, ...]) -> tuple[object, ...]:
        """In the order of `choices`, so that another order of the same names rebuilds nothing."""
        for name in given:
            if name not in self.choices:
                message = unknown("name", name, map(str, self.choices))
                raise PNaClError(f"{self.variable} ({self.flag}): {message}")
        return tuple(choice for choice in self.choices if choice in given)

    def _convert(self, value: Any) -> object:
        match self.default:
            case bool():
                return _TRUTH[str(value).lower()]
            case int():
                return int(str(value), 0)
            case float():
                return float(value)
            case tuple() | list():
                return names(value)
        return str(value)


def names(value: str | Iterable[object]) -> tuple[str, ...]:
    """The names in a list, or in a string that has commas or spaces between them."""
    if isinstance(value, str):
        return tuple(value.replace(",", " ").split())
    return tuple(map(str, value))


def unknown(kind: str, name: str, known: Iterable[str]) -> str:
    """A message for a name that is probably misspelt."""
    from difflib import get_close_matches

    choices = sorted(known)
    if close := get_close_matches(name, choices, 1):
        return f"unknown {kind} {name!r}; did you mean {close[0]!r}?"
    return f"unknown {kind} {name!r}" + (f"; choose from {', '.join(choices)}" if choices else "")


_WITHOUT = Option(
    name="without", default=(), choices=LACKS, help=f"what the machine lacks: {', '.join(LACKS)}"
)
LOWERING = (
    Option(name="profile", default="stable", help="stable (default), scalar, or a plugin's"),
    Option(name="int_bits", default=32, choices=(32, 64), help="widest integer (default 32)"),
    _WITHOUT,
    Option(name="passes", default=(), help="run exactly these passes, and write ordinary IR"),
    Option(name="disable_passes", default=(), help="leave these passes out of the profile"),
    Option(
        name="exceptions",
        default="lower",
        choices=("lower", "abort", "refuse"),
        help="lower handlers (default), drop them so that a throw ends the program, or refuse them",
    ),
)
DISCOVERY = (
    Option(name="block_plugins", default=(), help="do not load the plugins with these names"),
    Option(name="autoload", default=True, help="load installed plugins (default)"),
)
OBSERVING = (
    Option(name="print_after", default=(), help="print each function after these passes"),
    Option(name="verify_each", default=False, help="have LLVM verify each pass's output"),
    Option(name="time_passes", default=False, help="print the time spent in each pass"),
    Option(name="stats", default=False, help="print what was lowered and what was reused"),
)
LINKING = (
    Option(name="exports", default=(), help="keep these symbols beside the entry point"),
    Option(name="entry", default=None, help="the entry point (default: _start, or else main)"),
    Option(name="libc", default=False, help="link the lowered C library into the program"),
    Option(name="allow_imports", default=(), help="make any import but these an error"),
    Option(name="single_threaded", default=False, help="make atomics and thread-locals plain"),
    Option(name="optimize", default=None, choices=("2", "s"), help="optimise for speed or size"),
    _WITHOUT,
    Option(
        name="stack_size",
        default=DEFAULT_STACK_SIZE,
        help=f"bytes of stack, for a machine without alloca (default {DEFAULT_STACK_SIZE})",
    ),
)
# A link takes the rest of LOWERING from its modules.
LOWERING_AT_LINK = tuple(each for each in LOWERING if each.name in ("profile", "disable_passes"))
# A plugin's option must not take a built-in keyword, flag or construction variable.
RESERVED = {option.name for option in (*LOWERING, *DISCOVERY, *OBSERVING, *LINKING)} | {
    *("code", "name", "plugins", "jobs", "cache", "program"),
    *("help", "output", "plugin", "block_plugin", "disable_pass"),
    *("build", "suffix", "target", "cc", "cxx", "ccflags", "cflags", "cxxflags", "ignore_flags"),
}


def take(table: Iterable[Option], values: dict[str, Any]) -> dict[str, Any]:
    """Removes the options of `table` from `values`, and parses those that are not None."""
    return {
        option.name: option.parse(value)
        for option in table
        if (value := values.pop(option.name, None)) is not None
    }


@dataclass(frozen=True, kw_only=True)
class Options:
    """All that `resolve` needs. `Options.of` makes one from values as a user writes them."""

    profile: str = "stable"
    int_bits: int = 32
    without: tuple[str, ...] = ()
    passes: tuple[str, ...] | None = None
    disable_passes: tuple[str, ...] = ()
    exceptions: str = "lower"
    plugins: tuple[object, ...] = ()
    block_plugins: tuple[str, ...] = ()
    autoload: bool = True
    settings: Mapping[str, object] = field(default_factory=dict)  # for plugins' own options

    @classmethod
    def of(cls, plugins: Any = None, **values: object) -> Options:
        """None means the default. Names that are not built in are plugins' options."""
        given = take((*LOWERING, *DISCOVERY), values)
        if not isinstance(plugins, list | tuple):
            plugins = () if plugins is None else (plugins,)
        plugins = [os.fspath(p) if isinstance(p, os.PathLike) else p for p in plugins]
        return cls(plugins=tuple(plugins), settings=values, **given)
