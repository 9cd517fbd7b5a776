"""The built-in passes and profiles, handed over as any plugin's are."""

from dataclasses import replace

from pnacl_build.plugins.builtin import PASSES, PROFILES
from pnacl_build.plugins.hooks import Profile, hookimpl
from pnacl_build.plugins.records import FunctionPass


@hookimpl
def pnacl_passes() -> list[FunctionPass]:
    return [replace(each, profiles=()) for each in PASSES]  # the profiles below name theirs


@hookimpl
def pnacl_profiles() -> list[Profile]:
    return [Profile(name=name, base=None, add=passes) for name, passes in PROFILES.items()]
