"""Reading a file of limited size, and writing one whole or not at all."""

import codecs
import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from evomed import EvomedError


def read_limited(path: str | os.PathLike[str], largest: int, kind: str) -> bytes:
    """A file's bytes, without the mark that Windows puts before UTF-8. `kind` names such a file."""
    with Path(path).open("rb") as file:
        # A pipe has no size to go by.
        if os.fstat(file.fileno()).st_size <= largest:
            content = file.read(largest + 1)
            if len(content) <= largest:
                return content.removeprefix(codecs.BOM_UTF8)
    raise EvomedError(f"{path} is larger than {kind} may be, {largest >> 20} MiB")


@contextmanager
def replacing(path: str | os.PathLike[str], *, binary: bool = False) -> Iterator[IO[Any]]:
    """Open a file that takes the place of `path` once the block has ended without an error."""
    options: dict[str, Any] = (
        {"mode": "wb"} if binary else {"mode": "w", "encoding": "utf-8", "newline": ""}
    )
    if Path(path).exists() and not Path(path).is_file():
        # Such as /dev/stdout, which must not be replaced.
        with Path(path).open(**options) as file:
            yield file
        return
    target = Path(path).resolve()
    draft = target.with_name(f".{target.name}.{secrets.token_hex(4)}.tmp")
    try:
        try:
            draft.touch()
        except OSError as error:
            raise OSError(error.errno, error.strerror, os.fspath(path)) from None
        if target.exists():
            shutil.copymode(target, draft)
        with draft.open(**options) as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)
