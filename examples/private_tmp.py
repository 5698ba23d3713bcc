"""Gives each job a /tmp of its own, which goes away with the job.

The argument `base=FOLDER` says where they are kept. By default that is /local/job-tmp.
"""

import ctypes
import os

from slxc.guest.spank import Plugin, Spank

CLONE_NEWNS, MS_BIND, MS_REC, MS_SLAVE = 0x20000, 0x1000, 0x4000, 0x80000
libc = ctypes.CDLL(None, use_errno=True)


class PrivateTmp(Plugin):
    def task_init_privileged(self, spank: Spank) -> None:
        folder = folder_of(spank)
        os.makedirs(folder, 0o700, exist_ok=True)
        os.chown(folder, spank.uid, spank.gid)
        check(libc.unshare(CLONE_NEWNS))
        # Mounts of the node still arrive here, and the next one does not leave.
        check(libc.mount(None, b"/", None, MS_REC | MS_SLAVE, None))
        check(libc.mount(os.fsencode(folder), b"/tmp", None, MS_BIND, None))

    def job_epilog(self, spank: Spank) -> None:
        import shutil  # only here, since every step pays for what is imported above

        shutil.rmtree(folder_of(spank), ignore_errors=True)


def folder_of(spank: Spank) -> str:
    settings = dict(word.split("=", 1) for word in spank.args)
    return f"{settings.get('base', '/local/job-tmp')}/{spank.job_id}"


def check(status: int) -> None:
    if status != 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
