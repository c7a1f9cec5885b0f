"""Keeps a folder from being deleted while a process reads it. The system ends a lease when its holder dies."""

import os
import shutil
import sys
import weakref
from contextlib import suppress
from pathlib import Path

if sys.platform != "win32":
    import fcntl


class Lease:
    """Lasts as long as this object. It locks the folder itself, so it needs no right to write."""

    def __init__(self, folder: Path, *, exclusive: bool = False) -> None:
        self.refused = False
        if sys.platform != "win32":
            with suppress(OSError):  # Not every file system has locks.
                descriptor = os.open(folder, os.O_RDONLY)
                weakref.finalize(self, os.close, descriptor)
                try:
                    fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB if exclusive else fcntl.LOCK_SH)
                except BlockingIOError:
                    self.refused = True


def remove_unless_leased(folder: Path) -> None:
    lease = Lease(folder, exclusive=True)
    if not lease.refused:
        shutil.rmtree(folder, ignore_errors=True)
