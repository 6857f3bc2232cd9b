"""Renaming, deleting and naming files in ways that also work on Windows.

Windows neither renames nor deletes a file that a process has open or mapped, nor a folder that holds one. It also
refuses to delete a read-only file.
"""

import os
import re
import shutil
import stat
import sys
import time
from contextlib import suppress
from pathlib import Path

IS_WINDOWS = sys.platform == "win32"
RETRY_PAUSES = (0.01, 0.05, 0.2, 0.5, 1.0)  # seconds; a reader or a virus scanner lets go of a file within these

_NOT_ON_WINDOWS = re.compile(r"""[<>:"|?*\x00-\x1f]|[. ]\Z|\A(con|prn|aux|nul|com\d|lpt\d) *(\.|\Z)""", re.IGNORECASE)


def replace(source: Path, target: Path) -> None:
    """Rename `source` to `target` atomically. On Windows, wait a moment for whoever has either open."""
    for pause in RETRY_PAUSES if IS_WINDOWS else ():
        with suppress(PermissionError):
            source.replace(target)
            return
        time.sleep(pause)
    source.replace(target)


def remove_tree(folder: Path) -> None:
    """Delete as much of `folder` as can be deleted now, including read-only files such as git's objects."""
    shutil.rmtree(folder, ignore_errors=True)
    if IS_WINDOWS:
        for file in (Path(parent, name) for parent, _, names in os.walk(folder) for name in names):
            with suppress(OSError):
                if not file.is_symlink():
                    file.chmod(stat.S_IREAD | stat.S_IWRITE)
        shutil.rmtree(folder, ignore_errors=True)


def is_allowed_name(name: str) -> bool:
    """Return whether a file can have this name here. Windows takes `aux.c` for a device, and `c:x` for a drive."""
    return not (IS_WINDOWS and _NOT_ON_WINDOWS.search(name))
