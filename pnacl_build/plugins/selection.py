"""Which passes run, given the plugins and the options."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from itertools import dropwhile

from pnacl_build.plugins.hooks import Profile, Settings
from pnacl_build.plugins.options import Options, names, unknown
from pnacl_build.plugins.ordering import order
from pnacl_build.plugins.records import FunctionPass, ModulePass
from pnacl_build.plugins.registry import BUILT_IN, Registry, by_name
from pnacl_build.support.errors import PNaClError

AnyPass = FunctionPass | ModulePass


class Selection:
    """`passes` are in order, each with its plugin. `stable` says which form is written."""

    def __init__(self, registry: Registry, options: Options, settings: Mapping[str, Settings]):
        self._known = by_name("pass", registry.collect("pnacl_passes", AnyPass, settings))
        self._profiles = by_name("profile", registry.collect("pnacl_profiles", Profile))
        replacements = by_name("pass", registry.collect("pnacl_replace_passes", AnyPass, settings))
        for plugin, replacement in replacements.values():
            self._replace(plugin, replacement)

        disabled = self._checked(options.disable_passes)
        for plugin, name in registry.collect("pnacl_disable_passes", str, settings):
            disabled |= self._checked([str(name)], f"plugin {plugin!r}: ")
        lineage = self._lineage(options.profile)
        if options.passes is None:
            chosen = self._members(lineage) - disabled
        else:
            chosen = self._checked(options.passes)

        # Passes that do not run are ordered too, so that constraints hold through them.
        everything = {name: each for name, (_, each) in self._known.items()}
        ordered = order(everything, self._describe)
        self.passes: list[tuple[str, AnyPass]] = [self._known[n] for n in ordered if n in chosen]
        self.passes += self._repeated()
        self.stable = options.passes is None and lineage[0].name == "stable"

    def _repeated(self) -> list[tuple[str, AnyPass]]:
        """What a late pass adds must suit the machine too. It may add no floats, or wide types."""
        late = [*dropwhile(lambda pair: pair[1].lack in (None, "float"), self.passes)]
        if all(each.lack for _, each in late):
            return []
        return [(plugin, each) for plugin, each in late if each.lack and plugin == BUILT_IN]

    def _describe(self, name: str) -> str:
        plugin = self._known[name][0]
        return f"pass {name!r}" + ("" if plugin == BUILT_IN else f" of plugin {plugin!r}")

    def _checked(self, passes: Iterable[str], asker: str = "") -> set[str]:
        for name in names(passes):
            if name not in self._known:
                raise PNaClError(asker + unknown("pass", name, self._known))
        return set(names(passes))

    def _replace(self, plugin: str, new: AnyPass) -> None:
        self._checked([new.name], f"plugin {plugin!r}: ")
        old = self._known[new.name][1]
        placed = replace(
            new,
            stage=new.stage or old.stage,
            before=names(old.before) + names(new.before),
            after=names(old.after) + names(new.after),
            profiles=old.profiles,
            lack=old.lack,
        )
        self._known[new.name] = plugin, placed

    def _lineage(self, name: str) -> list[Profile]:
        """The profile and those that it builds on, the most basic first."""
        lineage: list[Profile] = []
        asker = ""
        wanted: str | None = name
        while wanted is not None:
            if wanted not in self._profiles:
                raise PNaClError(asker + unknown("profile", wanted, self._profiles))
            plugin, profile = self._profiles[wanted]
            asker = f"profile {wanted!r} of plugin {plugin!r}: "
            if profile in lineage:
                raise PNaClError(f"{asker}it is based on itself")
            self._checked(names(profile.add) + names(profile.remove), asker)
            lineage.insert(0, profile)
            wanted = profile.base
        return lineage

    def _members(self, lineage: list[Profile]) -> set[str]:
        members = set()
        joined: dict[str, set[str]] = {name: set() for name in self._profiles}
        for name, (_, each) in self._known.items():
            if each.profiles is None:
                members.add(name)
            for profile in names(each.profiles or ()):
                if profile not in joined:
                    raise PNaClError(
                        f"{self._describe(name)}: {unknown('profile', profile, joined)}"
                    )
                joined[profile].add(name)
        for step in lineage:
            members |= {*joined[step.name], *names(step.add)}
            members -= {*names(step.remove)}
        return members
