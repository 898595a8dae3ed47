"""The checkpoint file: an SQLite database with one row a stage.

SQLite makes each write atomic, lets processes take turns, and leaves the other rows alone.
"""

import json
import os
import sqlite3
import zlib
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from evomed import EvomedError

FORMAT_VERSION = 1
APPLICATION_ID = int.from_bytes(b"evmd")
SECONDS_TO_WAIT = 600
SCHEMA = (
    f"PRAGMA application_id = {APPLICATION_ID}",
    f"PRAGMA user_version = {FORMAT_VERSION}",
    "CREATE TABLE stages (name TEXT PRIMARY KEY, header TEXT, checksum INTEGER, state BLOB)",
)


@dataclass(frozen=True)
class Journal:
    path: str | os.PathLike[str]

    def read(self, stage: str) -> tuple[dict[str, dict[str, Any]], bytes | None]:
        """Check the whole file, making it if need be. Give all headers and one stage's state."""
        headers, wanted = {}, None
        with self._transaction() as database:
            if database.execute("PRAGMA integrity_check(1)").fetchone() != ("ok",):
                raise self.damaged("its pages do not fit together")
            for name, header, checksum, state in database.execute("SELECT * FROM stages"):
                if not isinstance(state, bytes) or checksum != _checksum(name, header, state):
                    raise self.damaged(f"the stage {name!r} fails its checksum")
                headers[name] = json.loads(header)
                wanted = state if name == stage else wanted
        return headers, wanted

    def write(self, stage: str, header: dict[str, Any], state: bytes) -> None:
        text = json.dumps(header)
        row = stage, text, _checksum(stage, text, state), state
        with self._transaction() as database:
            # Another fit may have begun with the same empty file.
            others = (json.loads(each) for (each,) in database.execute("SELECT header FROM stages"))
            alike = (each for each in others if each.get("revision") == header.get("revision"))
            if next(alike, header)["key"] != header["key"]:
                raise self.refusal("is being written for other data or settings")
            database.execute("INSERT OR REPLACE INTO stages VALUES (?, ?, ?, ?)", row)

    def refusal(self, reason: str) -> EvomedError:
        return EvomedError(
            f"the checkpoint {os.fspath(self.path)} {reason}. It is left as it is; "
            "to start afresh, name another file or delete this one"
        )

    def damaged(self, detail: object) -> EvomedError:
        return self.refusal(f"is damaged or is no evomed checkpoint ({detail})")

    @contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        try:
            # An absolute path, since SQLite gives ":memory:" and "" meanings of their own.
            path = Path(self.path).absolute()
            opened = sqlite3.connect(path, timeout=SECONDS_TO_WAIT, isolation_level=None)
            with closing(opened) as database:
                database.execute("BEGIN IMMEDIATE")
                self._check_format(database, path)
                yield database
                database.execute("COMMIT")
        except (sqlite3.Error, UnicodeDecodeError) as error:
            cause = getattr(error, "sqlite_errorname", "").removeprefix("SQLITE_").split("_")[0]
            if cause in ("CANTOPEN", "READONLY", "FULL", "IOERR", "BUSY", "PERM", "TOOBIG"):
                message = f"the checkpoint {os.fspath(self.path)} cannot be written: {error}"
                raise EvomedError(message) from error
            raise self.damaged(error) from error

    def _check_format(self, database: sqlite3.Connection, path: Path) -> None:
        if not path.stat().st_size:
            for statement in SCHEMA:
                database.execute(statement)
        if database.execute("PRAGMA application_id").fetchone() != (APPLICATION_ID,):
            raise self.damaged("it is another kind of file")
        (version,) = database.execute("PRAGMA user_version").fetchone()
        if version != FORMAT_VERSION:
            raise self.refusal(f"has format {version}, and this evomed reads {FORMAT_VERSION}")


def _checksum(name: object, header: object, state: bytes) -> int:
    return zlib.crc32(state, zlib.crc32(f"{name}\n{header}".encode()))
