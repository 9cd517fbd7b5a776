"""The `pnacl-build` command. Exit status: 0, 1 for refused input, 2 for wrong usage."""

import gc
import sys
from collections.abc import Sequence
from contextlib import redirect_stdout

from pnacl_build.support.errors import PNaClError

INTERRUPTED = 130


def main(argv: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if argv is None else argv)
    try:
        gc.disable()  # start-up makes no garbage
        from pnacl_build.cli.arguments import parse

        arguments = parse(words)
        from pnacl_build.cli.commands import execute

        with redirect_stdout(sys.stderr):  # a plugin's print() must stay out of the output
            return execute(arguments)
    except PNaClError as error:
        print(f"pnacl-build: error: {error}", file=sys.stderr)
        return 1
    except MemoryError:
        print("pnacl-build: error: out of memory", file=sys.stderr)
        return 1
    except BrokenPipeError:  # the reader, such as `head`, has had enough
        return 1
    except KeyboardInterrupt:
        return INTERRUPTED
    finally:
        gc.freeze()  # spares the collection at exit
        gc.enable()
