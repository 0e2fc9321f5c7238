"""Disks that can be filled at once: each is a tmpfs in this process's own mount namespace."""

import ctypes
import errno
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

CLONE_NEWNS = 0x20000
MS_REMOUNT = 0x20
MS_REC = 0x4000
MS_PRIVATE = 0x40000
MNT_DETACH = 2
ROOMY_BYTES = 2 << 30

libc = ctypes.CDLL(None, use_errno=True)


def succeed(status: int, what: str) -> None:
    if status != 0:
        raise OSError(ctypes.get_errno(), f"{what}: {os.strerror(ctypes.get_errno())}")


def mount(folder: Path, flags: int, options: str = "") -> None:
    status = libc.mount(b"tmpfs", bytes(folder), b"tmpfs", ctypes.c_ulong(flags), options.encode())
    succeed(status, f"mounting {folder}")


def keep_mounts_private() -> None:
    """Call it before any thread starts."""
    succeed(libc.unshare(CLONE_NEWNS), "making a mount namespace")
    mount(Path("/"), MS_REC | MS_PRIVATE)


@dataclass(frozen=True)
class Disk:
    folder: Path

    @contextmanager
    def full(self) -> Iterator[None]:
        """Shrinks it to what it holds."""
        while True:
            try:
                mount(self.folder, MS_REMOUNT, f"size={shutil.disk_usage(self.folder).used}")
                break
            except OSError as error:
                # It has grown since it was measured.
                if error.errno != errno.EINVAL:
                    raise
        try:
            yield
        finally:
            mount(self.folder, MS_REMOUNT, f"size={ROOMY_BYTES}")


@contextmanager
def disk(folder: Path) -> Iterator[Disk]:
    """What it holds at the end is left in the plain folder, to be looked at after a failure."""
    folder.mkdir()
    mount(folder, 0, f"size={ROOMY_BYTES},mode=700")
    # An empty one could not be filled, as a size of 0 means no limit.
    (folder / "ballast").write_bytes(b"\n")
    try:
        yield Disk(folder)
    finally:
        copy = shutil.copytree(folder, folder.with_suffix(".copy"))
        succeed(libc.umount2(bytes(folder), MNT_DETACH), f"unmounting {folder}")
        copy.replace(folder)
