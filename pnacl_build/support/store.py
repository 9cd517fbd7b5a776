"""A bounded store of bytes that several builds can share. Any damage or failure is a miss."""

import sqlite3
import zlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import lru_cache
from pathlib import Path

from pnacl_build.support.worker_loop import serving

MOST_BYTES = 256 << 20  # past this, the older half of the entries goes
_KEYS_IN_A_QUERY = 500
_MOST_SECONDS_TO_WAIT = 600  # for a holder of a lock that has been suspended, say
# Checksums catch a torn write, so none needs to wait for the disk.
_SETUP = """
    PRAGMA synchronous = OFF;
    PRAGMA journal_mode = MEMORY;
    CREATE TABLE IF NOT EXISTS entries (key UNIQUE, checksum, value);
"""
_EVICTION = "DELETE FROM entries WHERE rowid <= (SELECT (min(rowid) + max(rowid)) / 2 FROM entries)"


class Store:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._database: sqlite3.Connection | None = None

    def get(self, keys: list[bytes]) -> dict[bytes, bytes]:
        found: dict[bytes, bytes] = {}

        def read(database: sqlite3.Connection) -> None:
            for start in range(0, len(keys), _KEYS_IN_A_QUERY):
                batch = keys[start : start + _KEYS_IN_A_QUERY]
                query = f"SELECT * FROM entries WHERE key IN ({','.join('?' * len(batch))})"
                for key, checksum, value in database.execute(query, batch):
                    if type(key) is type(value) is bytes and checksum == _checksum(key, value):
                        found[key] = value

        self._transaction(read)
        return found

    def put(self, entries: Mapping[bytes, bytes]) -> None:
        def write(database: sqlite3.Connection) -> None:
            rows = ((key, _checksum(key, value), value) for key, value in entries.items())
            database.executemany("INSERT OR REPLACE INTO entries VALUES (?, ?, ?)", rows)
            while _used_bytes(database) > MOST_BYTES and database.execute(_EVICTION).rowcount:
                pass

        if entries:
            self._transaction(write)

    def close(self) -> None:
        if self._database:
            self._database.close()
            self._database = None

    def _transaction(self, work: Callable[[sqlite3.Connection], None]) -> None:
        try:
            if self._database is None:
                self._path.parent.mkdir(parents=True, exist_ok=True)
                self._database = sqlite3.connect(self._path, timeout=2)
                self._database.executescript(_SETUP)
            with self._database:
                work(self._database)
        except (sqlite3.Error, OSError, UnicodeError) as error:
            self.close()
            # Unless it is only busy, full or unwritable, the file is damaged: start afresh.
            if not isinstance(error, OSError | sqlite3.OperationalError):
                with suppress(OSError):
                    self._path.unlink()


@contextmanager
def opened(path: Path) -> Iterator[Store]:
    """A worker keeps the file open for its next job, unless another file takes its place."""
    identity = None
    with suppress(OSError):
        identity = path.stat().st_ino
    if identity and serving.is_set():
        yield _kept_open(path, identity)
    else:
        with closing(Store(path)) as store:
            yield store


@contextmanager
def one_at_a_time(lock: Path) -> Iterator[None]:
    """Waits for any other thread or process that is in here. It only saves work, so never fails."""
    with ExitStack() as cleanup:
        with suppress(sqlite3.Error, OSError, UnicodeError):
            lock.parent.mkdir(parents=True, exist_ok=True)
            database = cleanup.enter_context(closing(sqlite3.connect(lock, timeout=1)))
            for _ in range(_MOST_SECONDS_TO_WAIT):  # Ctrl-C is heard only between SQLite's waits
                try:
                    database.execute("BEGIN IMMEDIATE")
                    break
                except sqlite3.OperationalError as error:
                    if error.sqlite_errorcode != sqlite3.SQLITE_BUSY:
                        raise
        yield


@lru_cache(maxsize=1)
def _kept_open(path: Path, identity: int) -> Store:
    return Store(path)


def _used_bytes(database: sqlite3.Connection) -> int:
    pages, free, size = (
        database.execute(f"PRAGMA {name}").fetchone()[0]
        for name in ("page_count", "freelist_count", "page_size")
    )
    return int((pages - free) * size)


def _checksum(key: bytes, value: bytes) -> int:
    return zlib.crc32(value, zlib.crc32(key))
