"""The per-user cache of the C library, as compiled and as lowered."""

import shutil
import zlib
from collections.abc import Callable
from contextlib import suppress
from hashlib import sha256
from pathlib import Path

from pnacl_build.support.errors import PNaClError
from pnacl_build.support.files import write_atomically
from pnacl_build.toolchain.installation import user_cache

_GENERATIONS = 8  # of each kind; making one more removes the oldest


class Store:
    """One generation of entries. A key decides its entry, so writers that race do no harm."""

    def __init__(self, kind: str, generation: str) -> None:
        self._folder = Path(user_cache(), kind, _digest(generation))

    def get(self, key: str, make: Callable[[], bytes]) -> bytes:
        """The entry for `key`, which is made if it is absent or damaged."""
        path = self._folder / _digest(key)
        with suppress(OSError):
            stored = path.read_bytes()
            if stored[:4] == _checksum(path, stored[4:]):
                return stored[4:]
        contents = make()
        with suppress(OSError, PNaClError):  # an unwritable cache costs only time
            if not self._folder.is_dir():
                self._begin()
            write_atomically(path, _checksum(path, contents) + contents)
        return contents

    def _begin(self) -> None:
        self._folder.mkdir(parents=True, exist_ok=True)
        by_age = sorted(self._folder.parent.iterdir(), key=lambda folder: folder.stat().st_mtime)
        for stale in by_age[:-_GENERATIONS]:
            shutil.rmtree(stale, ignore_errors=True)


def _digest(text: str) -> str:
    return sha256(text.encode()).hexdigest()[:32]


def _checksum(path: Path, contents: bytes) -> bytes:
    return zlib.crc32(contents, zlib.crc32(path.name.encode())).to_bytes(4, "little")
