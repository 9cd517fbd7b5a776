"""The hooks that a plugin may implement. Each returns, or yields, what it adds.

`settings` holds the values of the plugin's own options, with `profile` and `int_bits`.
An implementation that does not need it leaves the parameter out.
"""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import pluggy

from pnacl_build.plugins.options import PROJECT, Option
from pnacl_build.plugins.records import FunctionPass, Intrinsic, ModulePass, Rule

hookimpl = pluggy.HookimplMarker(PROJECT)
_hookspec = pluggy.HookspecMarker(PROJECT)

Settings = Mapping[str, Any]


@dataclass(frozen=True, kw_only=True)
class Profile:
    """A named choice of passes: those of `base`, with `add` and without `remove`."""

    name: str
    base: str | None = "stable"
    add: tuple[str, ...] = ()
    remove: tuple[str, ...] = ()


class Hooks:
    @_hookspec
    def pnacl_options(self) -> Iterable[Option] | None:
        """Options, each of which becomes a flag, a construction variable and a keyword."""

    @_hookspec
    def pnacl_files(self, settings: Settings) -> Iterable[str | os.PathLike[str]] | None:
        """Files that the plugin reads. A change to one is a change to the plugin."""

    @_hookspec
    def pnacl_profiles(self) -> Iterable[Profile] | None:
        """New profiles."""

    @_hookspec
    def pnacl_passes(self, settings: Settings) -> Iterable[FunctionPass | ModulePass] | None:
        """New passes."""

    @_hookspec
    def pnacl_replace_passes(
        self, settings: Settings
    ) -> Iterable[FunctionPass | ModulePass] | None:
        """Passes that take the place, in profiles and in the order, of those of the same name."""

    @_hookspec
    def pnacl_disable_passes(self, settings: Settings) -> Iterable[str] | None:
        """Names of passes to leave out of the profile."""

    @_hookspec
    def pnacl_intrinsics(self, settings: Settings) -> Iterable[Intrinsic] | None:
        """Lowerings of single intrinsics, which are used in place of the built-in ones."""

    @_hookspec
    def pnacl_rules(self, settings: Settings) -> Iterable[Rule] | None:
        """Further rules that stable output must obey."""

    @_hookspec
    def pnacl_builders(self) -> Mapping[str, Any] | None:
        """SCons builders, by the name that they get in the environment."""
