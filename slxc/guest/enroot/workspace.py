"""Folders and files that appear and vanish whole, whatever races or is killed.

Work on PATH happens in a hidden sibling, under a lock that ends with the worker. So a workspace
whose lock is free is a dead worker's, and anybody may delete it. A shared disk's locks may be local
to each node, so each has workspaces of its own, and only the last rename decides between nodes.
"""

from __future__ import annotations

import errno
import fcntl
import os
import stat

from slxc.guest.enroot import EnrootError, files, programs


class AlreadyExists(EnrootError):
    pass


def _suffix() -> str:
    """With the user's id, since several may write images to one folder."""
    return f".{os.geteuid()}.{os.uname().nodename}.partial"


class Workspace:
    """Entering waits for whoever else works on the same path, or raises BlockingIOError."""

    def __init__(self, final: str, environ: dict[str, str], *, wait: bool = True) -> None:
        self._how = fcntl.LOCK_EX if wait else fcntl.LOCK_EX | fcntl.LOCK_NB
        parent, name = os.path.split(final)
        self._final, self._environ = final, environ
        self._folder = f"{parent}/.{name}{_suffix()}"
        self._lock = -1
        self.path = f"{self._folder}/new"
        """Where to build. It does not exist yet."""

    def __enter__(self) -> Workspace:
        while not self._acquire():
            pass
        self._empty()
        return self

    def __exit__(self, *_: object) -> None:
        try:
            self._empty()
            os.unlink(f"{self._folder}/lock")
        finally:
            os.close(self._lock)  # first, or NFS would keep the file under another name
        try:
            os.rmdir(self._folder)
        except OSError:
            pass  # the next worker has already moved in

    def scratch(self, name: str) -> str:
        """Another path on the same filesystem, deleted with the workspace."""
        return f"{self._folder}/{name}"

    def publish(self, *, replace: bool = True) -> None:
        """Put what was built in its place. AlreadyExists if that is taken and must stay."""
        if replace and os.path.isdir(self.path):
            self.discard()
        try:
            if not replace and os.path.lexists(self._final):
                raise OSError(errno.EEXIST, "")
            os.rename(self.path, self._final)
        except OSError as error:
            if error.errno in (errno.EEXIST, errno.ENOTEMPTY):
                raise AlreadyExists(f"File already exists: {self._final}") from None
            raise

    def discard(self) -> None:
        """Take away what is there, at once. It is deleted with the workspace."""
        if os.path.lexists(self._final):
            if os.path.isdir(self._final) and not os.access(self._final, os.W_OK):
                os.chmod(self._final, 0o700)  # moving a folder rewrites its `..`
            os.rename(self._final, self.scratch("old"))

    def _acquire(self) -> bool:
        try:
            os.mkdir(self._folder, 0o700)
        except FileExistsError:
            pass
        lock = f"{self._folder}/lock"
        try:
            found = os.lstat(self._folder)
            if found.st_uid != os.geteuid() or not stat.S_ISDIR(found.st_mode):
                raise EnrootError(f"{self._folder} is in the way and is not a folder of yours")
            self._lock = os.open(lock, os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW, 0o600)
        except FileNotFoundError:
            return False
        try:
            fcntl.flock(self._lock, self._how)
            if files.is_same(self._lock, lock):
                return True
        except BaseException:
            os.close(self._lock)
            raise
        os.close(self._lock)
        return False

    def _empty(self) -> None:
        for name in os.listdir(self._folder):
            if name != "lock":
                programs.delete_tree(self.scratch(name), self._environ)


def sweep(parent: str, environ: dict[str, str]) -> None:
    """Delete the workspaces that killed workers left in a folder."""
    for name in os.listdir(parent) if os.access(parent, os.R_OK) else ():
        if name.startswith(".") and name.endswith(_suffix()):
            try:
                with Workspace(f"{parent}/{name[1:].removesuffix(_suffix())}", environ, wait=False):
                    pass
            except (OSError, EnrootError):
                pass  # in use, and no reason to fail our own work
