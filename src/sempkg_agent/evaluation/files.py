"""Writing sets and reports atomically, with errors that name the fix."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from sempkg_agent.errors import WorkspaceError


@contextmanager
def reporting_write_errors(file: Path) -> Iterator[None]:
    """Turn an `OSError` in the block into a `WorkspaceError` about `file`."""
    try:
        yield
    except OSError as error:
        raise WorkspaceError(f"Cannot write {file}: {error.strerror}. Free some room, or name another file.") from None


def save(file: Path, data: bytes) -> None:
    """Write `data` to `file` atomically: a failure leaves the old file whole."""
    with reporting_write_errors(file):
        if file.exists() and not file.is_file():  # a pipe or a device, which must not be replaced
            file.write_bytes(data)
            return
        target = file.resolve()
        target.parent.mkdir(parents=True, exist_ok=True)
        temporary = target.with_name(f".{target.name}.tmp")
        try:
            temporary.write_bytes(data)
            if target.exists():
                shutil.copymode(target, temporary)
            temporary.replace(target)
        finally:
            temporary.unlink(missing_ok=True)
