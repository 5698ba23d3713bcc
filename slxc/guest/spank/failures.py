"""Gets a plugin's failure to the user, from processes that have no terminal."""

import os

from slxc.guest.spank.native import Misuse, SpankError

_OUR_PACKAGES = [
    f"slxc.guest{each}" for each in ("", ".spank", ".building", ".job_submit", ".cli_filter")
]
_OF_PROLOGS = "/run/slxc-spank"


def is_refusal(error: BaseException) -> bool:
    return isinstance(error, SpankError) and not isinstance(error, Misuse)


def describe(error: BaseException) -> str:
    frames = error.__traceback__
    while frames and frames.tb_frame.f_globals.get("__package__") in _OUR_PACKAGES:
        frames = frames.tb_next
    if is_refusal(error) or (isinstance(error, Misuse) and not frames):
        return str(error)
    try:
        import traceback

        return "".join(traceback.format_exception(type(error), error, frames)).rstrip()
    except ImportError:  # inside a container, where the host's modules are out of reach
        lines = ["Traceback (most recent call last):"]
        while frames:
            code = frames.tb_frame.f_code
            lines.append(f'  File "{code.co_filename}", line {frames.tb_lineno}, in {code.co_name}')
            frames = frames.tb_next
        return "\n".join([*lines, f"{type(error).__name__}: {error}"])


def leave_for_steps(plugin: str, job: int, failure: str | None) -> None:
    """In job_prolog. None withdraws what an earlier run of a requeued job left."""
    path = f"{_OF_PROLOGS}/{plugin}.{job}"
    if failure is not None:
        os.makedirs(_OF_PROLOGS, 0o700, exist_ok=True)
        with open(path, "wb") as file:
            file.write(os.fsencode(failure))
    elif os.path.exists(path):
        os.unlink(path)


def left_by_prolog(plugin: str, job: int) -> str | None:
    try:
        with open(f"{_OF_PROLOGS}/{plugin}.{job}", "rb") as file:
            return os.fsdecode(file.read())
    except FileNotFoundError:
        return None


class HeldFailure:
    """The first failure in a step. slurmstepd shares it with the tasks that it has forked."""

    def __init__(self) -> None:
        self._own: str | None = None
        self._shared = os.memfd_create("spank failure")

    def hold(self, failure: str, *, for_all_tasks: bool) -> None:
        if self.get() is None:
            self._own = failure
            if for_all_tasks:
                os.write(self._shared, os.fsencode(failure))

    def get(self) -> str | None:
        if self._own is None and (size := os.fstat(self._shared).st_size):
            return os.fsdecode(os.pread(self._shared, size, 0))
        return self._own
