"""Describes an exception that a plugin's code raised."""

import os

_PACKAGE = os.path.dirname(os.path.dirname(__file__)) + os.sep
_NOT_THEIRS = (_PACKAGE, "<", os.path.dirname(os.__file__) + os.sep + "importlib")


def described(error: BaseException) -> str:
    """Its type and message, and the last line outside this package that it passed through."""
    from traceback import extract_tb

    frames = extract_tb(error.__traceback__)[1:]  # the first is the handler's own
    theirs = [frame for frame in frames if not frame.filename.startswith(_NOT_THEIRS)]
    place = f" ({theirs[-1].filename}, line {theirs[-1].lineno})" if theirs else ""
    return f"{type(error).__name__}: {error}{place}"
