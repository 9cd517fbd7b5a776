"""Turns what goes wrong in a pass into a message that says where, and whose fault it is."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import ParamSpec, TypeVar

from pnacl_build.ir.building.mistakes import OperandError
from pnacl_build.ir.building.requests import NameTaken
from pnacl_build.ir.function import Refusal
from pnacl_build.ir.module import Module
from pnacl_build.ir.positions import ATTACHMENT
from pnacl_build.ir.symbols import Symbol
from pnacl_build.ir.text import readable
from pnacl_build.ir.types import VOID
from pnacl_build.ir.writer import write_instruction
from pnacl_build.plugins.faults import described
from pnacl_build.plugins.records import Pipeline
from pnacl_build.support.errors import BadOutput, PNaClError

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


@contextmanager
def in_function(module: Module, symbol: Symbol) -> Iterator[None]:
    try:
        yield
    except BadOutput:
        raise
    except (PNaClError, OperandError) as cause:
        error = cause if isinstance(cause, PNaClError) else PNaClError(f"invalid IR: {cause}")
        located = PNaClError(f"in {readable(symbol.ref)}: {error.message}")
        located.landmarks = error.landmarks
        if isinstance(error, Refusal) and (found := error.instruction):
            metadata, found.metadata = found.metadata, ""
            text = write_instruction(found).partition("\n")[0]
            located.message += f"\n  {readable(text)[:200]}{_source_line(module, metadata)}"
            located.near(text.partition(" #")[0] if found.type is VOID else f"{found.ref} =")
        raise located.near(symbol.ref, after=r"define\s[^@]*") from None


def _source_line(module: Module, metadata: str) -> str:
    """Where the debug info says that an instruction came from, with that line if it is there."""
    location = ATTACHMENT.search(metadata)
    position = module.positions.get(location[1]) if location else None
    if not position:
        return ""
    name, line = position.file, position.line
    text, path = "", Path(position.directory, name)
    with suppress(OSError, ValueError, IndexError):
        if path.is_file():
            text = ": " + path.read_text(errors="replace").split("\n")[line - 1].strip()[:200]
    return f"\n  from {name}:{line}{text}"


def culprit(pipeline: Pipeline, kind: str, name: str) -> str:
    provider = pipeline.providers.get(name)
    return f"the {kind} {name!r}" + (f" of the plugin {provider!r}" if provider else "")


def in_plugin(
    code: Callable[Arguments, Result], pipeline: Pipeline, kind: str, name: str
) -> Callable[Arguments, Result]:
    def guarded(*arguments: Arguments.args, **keywords: Arguments.kwargs) -> Result:
        try:
            return code(*arguments, **keywords)
        except NameTaken:
            raise
        except PNaClError as error:
            error.message += f" (in {culprit(pipeline, kind, name)})"
            raise
        except (Exception, SystemExit) as error:
            raise PNaClError(f"{culprit(pipeline, kind, name)} raised {described(error)}") from None

    return guarded
