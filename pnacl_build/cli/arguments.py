"""The command's subcommands and flags."""

from __future__ import annotations

import os
import sys
from argparse import SUPPRESS, Action, ArgumentParser, Namespace, RawDescriptionHelpFormatter
from argparse import BooleanOptionalAction as Switch
from collections.abc import Iterable
from contextlib import redirect_stdout
from typing import Any

from pnacl_build.ir.target import LACKS
from pnacl_build.plugins.options import (
    DISCOVERY,
    LINKING,
    LOWERING,
    LOWERING_AT_LINK,
    OBSERVING,
    Option,
    Options,
)
from pnacl_build.plugins.options import names as split_names

_COMMANDS = {
    "simplify": (
        "lower LLVM IR or bitcode",
        "simplify a.ll -o a.pnacl.ll",
        "simplify --int-bits 64 --stats a.bc -o a.pnacl.ll",
        "simplify --profile scalar - < x86-64.ll",
    ),
    "check": (
        "name each rule of the stable form that a file breaks",
        "check a.pnacl.ll",
        "check --program app.pnacl.ll",
    ),
    "link": (
        "link stable modules into a program",
        "link a.pnacl.ll b.pnacl.ll -o app.pnacl.ll",
        "link --libc --single-threaded main.pnacl.ll -L . -l util -o app.pnacl.ll",
    ),
    "library": (
        "make an archive of stable modules",
        "library a.pnacl.ll b.pnacl.ll -o libutil.pnacl.a",
    ),
    "translate": ("turn a program into a WASI module", "translate app.pnacl.ll -o app.wasm"),
    "run": (
        "run a WASI module or a program",
        "run app.wasm",
        "run --dir data app.pnacl.ll -- --verbose data/input.txt",
    ),
    "passes": (
        "list the passes in the order in which they run",
        "passes",
        "passes --profile scalar --plugin my_pass.py",
    ),
    "inspect": (
        "list the instructions, types, intrinsics and imports that a module uses",
        "inspect app.pnacl.ll",
        "inspect --json app.pnacl.ll",
    ),
    "dump": (
        "write a stable module as JSON, for a back end",
        "dump app.pnacl.ll -o app.json",
        "dump --structure --image 1024 app.pnacl.ll -o app.json",
    ),
    "conformance": (
        "test a back end on small programs, from `ret` alone to the whole form",
        "conformance --run 'pnacl-build run {}'",
        "conformance --without float,switch --run 'my-compiler {} -o {}.exe && {}.exe'",
    ),
}
_WITH_PLUGINS = ("simplify", "link", "check", "passes")


def parse(words: list[str]) -> Namespace:
    """`options` in the result holds the values given for Option records."""
    name = words[0] if words else ""
    if name not in _COMMANDS:
        _overview().parse_args(words)
    words, passed_on = words[1:], []
    if name == "run" and "--" in words:
        words, passed_on = words[: words.index("--")], words[words.index("--") + 1 :]
    parser = _parser(name)
    start = Namespace(command=name, options={}, output=None)
    if name in _WITH_PLUGINS:
        _add_options(parser.add_argument_group("options of plugins"), _plugin_options(words))
    arguments = parser.parse_intermixed_args(words, start)
    if name == "run":
        arguments.arguments += passed_on
    return arguments


def _overview() -> ArgumentParser:
    examples = [_COMMANDS[name][1] for name in ("simplify", "link", "translate", "run")]
    parser = _described("", "lower LLVM IR to a small, stable subset of the PNaCl ABI", examples)
    parser.add_argument("--version", action=_Version, nargs=0, help="show the version and exit")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name, (purpose, *_) in _COMMANDS.items():
        commands.add_parser(name, help=purpose)
    return parser


def _described(name: str, purpose: str, examples: Iterable[str]) -> ArgumentParser:
    return ArgumentParser(
        prog=f"pnacl-build {name}".strip(),
        description=f"{purpose[0].upper()}{purpose[1:]}.",
        epilog="examples:" + "".join(f"\n  pnacl-build {example}" for example in examples),
        formatter_class=RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )


def _parser(name: str) -> ArgumentParser:
    purpose, *examples = _COMMANDS[name]
    parser = _described(name, purpose, examples)
    add = parser.add_argument
    if name in ("check", "link", "library"):
        add("inputs", nargs="+", metavar="FILE", help="- is standard input")
    elif name == "simplify":
        add("input", nargs="?", default="-", metavar="FILE", help="default: -, standard input")
    elif name not in ("passes", "conformance"):
        add("input", metavar="FILE", help="- is standard input")
    if name in ("simplify", "link", "dump"):
        add("-o", "--output", default="-", metavar="OUT", help="default: -, standard output")
    elif name in ("library", "translate"):
        add("-o", "--output", required=True, metavar="OUT", help="- is standard output")
    if name in ("simplify", "link", "translate", "run"):
        add("-j", "--jobs", type=count, default=_cores(), metavar="N", help="default: all cores")
    if name in ("simplify", "link"):
        add("--cache", metavar="DIR", help="reuse unchanged functions from this directory")
    match name:
        case "simplify":
            _add_options(parser, LOWERING)
        case "passes":
            _add_options(parser, LOWERING)
        case "check":
            add("--program", action="store_true", help="apply the rules for linked programs too")
            _add_options(
                parser,
                [each for each in LOWERING if each.name in ("profile", "int_bits", "without")],
            )
        case "link":
            many: dict[str, Any] = {"action": "append", "default": []}
            add("-l", dest="libraries", metavar="NAME", help="search libNAME.pnacl.a", **many)
            add("-L", dest="library_path", metavar="DIR", help="look for libraries here", **many)
            _add_options(parser, (*LINKING, *LOWERING_AT_LINK))
        case "run":
            add("arguments", nargs="*", default=[], metavar="ARG", help="for the program, after --")
            add("--dir", action="append", default=[], help="let the program use this directory")
        case "inspect":
            add("--json", action="store_true", help="write JSON")
        case "dump":
            _add_forms(
                parser.add_argument_group("optional forms", argument_default=SUPPRESS).add_argument
            )
        case "conformance":
            _add_conformance(parser)
    if name in ("simplify", "link"):
        _add_options(parser.add_argument_group("seeing what happens"), OBSERVING)
    if name in _WITH_PLUGINS:
        _add_discovery(parser.add_argument_group("plugins"))
    return parser


def _add_forms(add: Any) -> None:
    add("--variables", action="store_true", help="each function with variables in place of phis")
    add("--structure", action="store_true", help="the same, as a tree of loops and conditions")
    add("--max-depth", type=count, metavar="N", help="of that tree (default: 100)")
    add("--positions", action="store_true", help="each instruction's file and line, given -g")
    add("--image", type=address, metavar="BASE", help="all variables, laid out from this address")


def _add_conformance(parser: ArgumentParser) -> None:
    add = parser.add_argument
    listed: dict[str, Any] = {"action": "extend", "type": split_names, "metavar": "NAME,..."}
    add("--run", required=True, metavar="COMMAND", help="a shell command; {} is a program's path")
    add("--only", default=[], help="run just these programs", **listed)
    add("--skip", default=[], help="leave these programs out", **listed)
    add("-k", "--keep-going", action="store_true", help="go on after a program has failed")
    add("--timeout", type=count, default=60, metavar="SECONDS", help="of each run (default: 60)")
    add("--dir", help="write the programs here, and keep them")
    add("--json", action="store_true", help="write JSON, and the usual report to standard error")
    add = parser.add_argument_group("the programs that the back end is meant for").add_argument
    add("--int-bits", type=int, choices=(32, 64), default=32, help="the widest integer")
    add("--without", default=[], help=f"what the machine lacks: {', '.join(LACKS)}", **listed)
    add("--single-threaded", action="store_true", help="no atomics and no thread pointer")
    add("--setjmp", action="store_true", help="they are not closed, and may call setjmp")
    add("--source-triple", metavar="TRIPLE", help="what the sources are compiled for (wasm32)")


def _add_discovery(group: Any) -> None:
    group.add_argument("--plugin", action="append", default=[], help="a file, or a module's name")
    _add_options(group, DISCOVERY)


def _plugin_options(words: list[str]) -> list[Option]:
    """Plugins add flags, so the flags that choose plugins are read first."""
    from pnacl_build.plugins.discovery import may_have_plugins

    chooser = ArgumentParser(prog="pnacl-build", add_help=False, allow_abbrev=False)
    _add_discovery(chooser)
    chosen = chooser.parse_known_args(words, Namespace(options={}))[0]
    options = Options.of(chosen.plugin, **chosen.options)
    if not may_have_plugins(options):
        return []
    from pnacl_build.plugins.resolve import registry_for

    with redirect_stdout(sys.stderr):
        registry = registry_for(options)
        return [option for _, option in registry.options.values()]


def _add_options(group: Any, options: Iterable[Option]) -> None:
    for option in options:
        common = {"dest": option.name, "default": SUPPRESS, "help": option.help.replace("%", "%%")}
        if isinstance(option.default, bool):
            group.add_argument(option.flag, action=_Flip, **common)
        elif isinstance(option.default, tuple | list):
            group.add_argument(option.flag, action=_Extend, metavar="NAME,...", **common)
        else:
            shown = "|".join(map(str, option.choices)) or option.name.upper()
            group.add_argument(option.flag, action=_Set, metavar=shown, **common)


class _Set(Action):
    def __call__(self, _: Any, into: Namespace, value: Any, flag: str | None = None) -> None:
        into.options[self.dest] = value


class _Extend(Action):
    def __call__(self, _: Any, into: Namespace, value: Any, flag: str | None = None) -> None:
        into.options.setdefault(self.dest, []).extend(split_names(value))


class _Flip(Switch):
    def __call__(self, _: Any, into: Namespace, value: Any, flag: str | None = None) -> None:
        into.options[self.dest] = flag == self.option_strings[0]


class _Version(Action):
    def __call__(self, parser: Any, into: Namespace, value: Any, flag: str | None = None) -> None:
        from importlib.metadata import version

        print(f"pnacl-build {version('pnacl-build')} (llvmlite {version('llvmlite')})")
        parser.exit()


def count(text: str) -> int:
    if int(text) < 1:
        raise ValueError(text)
    return int(text)


def address(text: str) -> int:
    return int(text, 0)


def _cores() -> int:
    allowed = getattr(os, "sched_getaffinity", None)  # os.process_cpu_count needs Python 3.13
    return len(allowed(0)) if allowed else os.cpu_count() or 1
