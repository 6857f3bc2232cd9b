"""Writing the operator's files."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from sempkg_agent.errors import WorkspaceError


@contextmanager
def writing(file: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise WorkspaceError(f"Cannot write {file}: {error.strerror}. Free some room, or name another file.") from None


def save(file: Path, data: bytes) -> None:
    """All of `data` or nothing: a failure leaves the old file whole."""
    with writing(file):
        if file.exists() and not file.is_file():  # a pipe or a device, which must not be replaced
            file.write_bytes(data)
            return
        target = file.resolve()
        target.parent.mkdir(parents=True, exist_ok=True)
        draft = target.with_name(f".{target.name}.tmp")
        try:
            draft.write_bytes(data)
            if target.exists():
                shutil.copymode(target, draft)
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
