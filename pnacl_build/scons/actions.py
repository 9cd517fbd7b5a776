"""The builders' actions: what each target's signature holds, and handing its work to a worker."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

from SCons.Action import FunctionAction
from SCons.Errors import BuildError
from SCons.Node.FS import File
from SCons.Util import flatten

from pnacl_build.plugins.options import LINKING, LOWERING, LOWERING_AT_LINK, OBSERVING, Option, take
from pnacl_build.plugins.resolve import Resolution, engine_signature
from pnacl_build.scons import interrupts, jobs, side_outputs, variables, warm_up
from pnacl_build.scons.compiler import toolchain_signature
from pnacl_build.scons.cores import share
from pnacl_build.scons.record import distrust_if_altered, distrust_if_inputs_differ
from pnacl_build.support.errors import PNaClError

_WORTH_CACHING = 30_000  # bytes of IR; less is lowered about as quickly as it is looked up


class Step(FunctionAction):  # type: ignore[misc]
    """A plain function action's signature would be its bytecode, with no options or imports.

    A wrong setting goes into the signature, so the target fails as for any other error:
    in one line, alone under `-k`, and with no earlier file left in its place.
    """

    command: str
    options: tuple[Option, ...] = ()

    def __init__(self) -> None:
        self._message = f"PNACL_{self.command.upper()}_COMSTR"
        super().__init__(self._execute, {"cmdstr": f"${self._message}"})

    def signature(self, target: Any, sources: list[Any], env: Any) -> str:
        raise NotImplementedError

    def checked_signature(self, target: Any, sources: list[Any], env: Any) -> str:
        _require_inputs(target)
        return self.signature(target, sources, env)

    def dependencies(self, target: Any, env: Any) -> list[Any]:
        return []

    def build(self, target: Any, sources: list[Any], env: Any, cores: int) -> None:
        raise NotImplementedError

    def __str__(self) -> str:
        return f"pnacl-build {self.command} $SOURCES -o $TARGET"

    def strfunction(self, target: Any, source: Any, env: Any, executor: Any = None) -> str:
        if env.get(self._message):
            return str(super().strfunction(target, source, env, executor))
        return f"pnacl-build {self.command} {' '.join(map(str, source))} -o {target[0]}"

    def genstring(self, target: Any, source: Any, env: Any, executor: Any = None) -> str:
        """What `--debug=explain` shows as the old and the new action."""
        try:
            signature = self.checked_signature(flatten(target)[0], source, env)
            return f"pnacl-build {self.command} {signature}"
        except PNaClError as error:
            return f"pnacl-build {self.command} (fails: {error})"

    def get_presig(self, target: Any, source: Any, env: Any, executor: Any = None) -> bytes:
        distrust_if_inputs_differ(flatten(target)[0])
        return self.genstring(target, source, env).encode(errors="backslashreplace")

    def get_implicit_deps(self, target: Any, source: Any, env: Any, executor: Any = None) -> Any:
        distrust_if_altered(target[0])
        try:
            return self.dependencies(target[0], env)
        except PNaClError:
            return []

    def _execute(self, target: list[Any], source: list[Any], env: Any) -> Any:
        try:
            if not all(node.check_attributes("pnacl_beside") for node in target[1:]):
                raise PNaClError(f"{self.command} writes one file, not {len(target)}")
            _require_inputs(target[0])
            for node in source:
                if not isinstance(node, File):
                    raise PNaClError(f"{self.command} reads files, not a {type(node).__name__}")
            size = sum(node.get_size() for node in source)
            with interrupts.running(), share(env.GetOption("num_jobs") or 1, size) as cores:
                self.build(target[0], source, env, cores)
        except PNaClError as error:
            if target[0].is_conftest():
                print(error)  # into config.log
            return BuildError(errstr=str(error), status=1)
        return 0


def _require_inputs(target: Any) -> None:
    if fault := target.check_attributes("pnacl_fault"):
        raise fault


def _in_worker(job: Callable[..., None], target: Any, *arguments: object) -> None:
    from pnacl_build.support import workers

    workers.call(job, str(target), *arguments)


def _plugin_files(target: Any, env: Any, used: Callable[[], list[Resolution]]) -> list[Any]:
    with variables.lock:
        declared = [env.fs.File(path) for _, path in variables.resolution_for(env, target).files]
        # Which plugins take part is known only when their hooks can read their files.
        if any(node.has_builder() for node in declared):
            return declared
        return [env.fs.File(path) for each in used() for _, path in each.used_files]


class Simplify(Step):
    command = "simplify"
    options = (*LOWERING, *OBSERVING)

    def signature(self, target: Any, sources: list[Any], env: Any) -> str:
        with variables.lock:
            return variables.resolution_for(env, target).signature

    def dependencies(self, target: Any, env: Any) -> list[Any]:
        warm_up.if_stale(target, env)
        return _plugin_files(target, env, lambda: [variables.resolution_for(env, target)])

    def build(self, target: Any, sources: list[Any], env: Any, cores: int) -> None:
        with variables.lock:
            resolution = variables.resolution_for(env, target)
            if resolution.used_files:  # under `scons --interactive`, they change between builds
                resolution = Resolution(resolution.options, resolution.registry)
            pipeline, in_worker = resolution.pipeline, resolution.in_worker
        run = take(OBSERVING, variables.values(env, OBSERVING))
        is_tiny = sources[0].get_size() < _WORTH_CACHING and not pipeline.providers
        is_wanted = run.get("stats") or env.get("PNACL_CACHE") != variables.DEFAULT_CACHE
        cache = None if is_tiny and not is_wanted else variables.cache_folder(env)
        run |= {"jobs": cores, "cache": cache, "resolve": in_worker}
        if in_worker:
            _in_worker(jobs.simplify, target, str(sources[0]), in_worker, run)
        else:  # a pass defined in an SConstruct exists only here
            poll = interrupts.stop_if_interrupted
            jobs.simplify(str(target), str(sources[0]), lambda: pipeline, run, poll)


class Link(Step):
    command = "link"
    options = (*LINKING, *LOWERING_AT_LINK, *OBSERVING)

    def signature(self, target: Any, sources: list[Any], env: Any) -> str:
        settings = take(LINKING, variables.values(env, LINKING))
        words = [f"{name}={value!a}" for name, value in settings.items() if value is not False]
        words += [f"-l{library.name}" for library in _libraries(target)]
        with suppress(PNaClError):  # even without libc, routines for floats may come from it
            words.append(toolchain_signature())
        with variables.lock:
            words += (each.signature for each in variables.resolutions_for_link(env, target))
        return " ".join(words)

    def dependencies(self, target: Any, env: Any) -> list[Any]:
        return _plugin_files(target, env, lambda: variables.resolutions_for_link(env, target))

    def build(self, target: Any, sources: list[Any], env: Any, cores: int) -> None:
        settings = take(LINKING, variables.values(env, LINKING))
        if target.is_conftest():  # SCons's checks declare each function with a wrong type
            settings["notify"] = jobs.notify_without_warnings
        modules = [str(node) for node in sources]
        libraries = [str(node.rfile()) for node in _libraries(target)]
        with variables.lock:
            resolution = variables.resolutions_for_link(env, target)[0]
            options = resolution.portable_options
        observing = take(OBSERVING, variables.values(env, OBSERVING))
        how = (settings, options or resolution.options, cores, variables.cache_folder(env))
        files = (side_outputs.suffixes_of(target), modules, libraries)
        if options:
            _in_worker(jobs.link, target, *files, *how, observing)
        else:  # a pass defined in an SConstruct exists only here
            jobs.link(str(target), *files, *how, observing)


def _libraries(target: Any) -> list[Any]:
    return target.check_attributes("pnacl_libraries") or []


class Library(Step):
    command = "library"

    def signature(self, target: Any, sources: list[Any], env: Any) -> str:
        # The archive holds its members' names, which a CacheDir key would lack.
        return " ".join([*(node.name for node in sources), engine_signature()])

    def build(self, target: Any, sources: list[Any], env: Any, cores: int) -> None:
        _in_worker(jobs.library, target, [str(node) for node in sources])


class Translate(Step):
    command = "translate"

    def signature(self, target: Any, sources: list[Any], env: Any) -> str:
        return f"{toolchain_signature()} {engine_signature()}"

    def build(self, target: Any, sources: list[Any], env: Any, cores: int) -> None:
        _in_worker(jobs.translate, target, str(sources[0]), cores)
