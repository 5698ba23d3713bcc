"""The Python side of the shim: loads each plugin, calls it, and decides what a failure does."""

from __future__ import annotations

import gc
import os
import sys

from slxc.guest import tracing
from slxc.guest.spank import failures
from slxc.guest.spank.handle import Spank
from slxc.guest.spank.loading import job_scripts_of, plugin_class
from slxc.guest.spank.options import Options
from slxc.guest.spank.plugin import Plugin

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

# As in shim.c, which tells Slurm only of FAILED and the trace of them all.
OK, FAILED, CONTAINED, SKIPPED = range(4)
# In slurmstepd, failing one of these leaves srun exiting 0, or drains the node.
_BEFORE_TASKS = ("init", "init_post_opt", "user_init", "task_init_privileged", "task_post_fork")


class _Loaded:
    def __init__(self, name: str, source: str, omitted: list[str]) -> None:
        self._name, self._source, self._omitted = name, source, omitted
        self._options = Options(lambda action: -1 if self._guard(action) == FAILED else 0)
        self._class: type[Plugin] | None = None
        self._plugin: Plugin | None = None
        self._cannot_load = False
        self._held: failures.HeldFailure | None = None

    def call(self, callback: str, handle: int, args: list[str]) -> int:
        spank = self._spank = Spank(self._name, handle, args, self._options)
        self._callback, self._context = callback, spank.context
        if callback == "job_prolog":
            failures.leave_for_steps(self._name, spank.job_id, None)
        elif self._context == "remote":
            self._held = self._held or failures.HeldFailure()
            # A plugin that starts on demand gets no handle in `init`, and so no job's id.
            is_early = callback in ("init", "init_post_opt")
            if (
                handle
                and is_early
                and (failure := failures.left_by_prolog(self._name, spank.job_id))
            ):
                self._held.hold(failure, for_all_tasks=False)

        if self._held and (failure := self._held.get()) is not None:
            if callback == "task_init":
                spank.error(failure)
                return FAILED
            if callback == "exit":
                spank.info(failure)
            return SKIPPED
        return SKIPPED if self._cannot_load else self._guard(self._run)

    def deliver_option(self, name: str, value: str = "") -> int:
        """Of those that the shim has offered. The plugin has none if its `init` failed."""
        if not self._options.offers(name):
            return SKIPPED
        return FAILED if self._options.deliver(name, value) else OK

    def preload(self) -> int:
        """In a thread of its own, while Slurm waits for the kernel to set up the step's cgroups."""
        gc.disable()  # imports leave little garbage, and a search for it touches every page
        sys.stdout = sys.stderr  # see _with_output_on_stderr; the descriptor is Slurm's just now
        try:
            self._class = plugin_class(self._source)
            for module in self._class.on_demand.preload if self._class.on_demand else ():
                __import__(module)
        except BaseException:
            return SKIPPED  # the import that follows in Slurm's own thread reports it
        finally:
            sys.stdout = sys.__stdout__
            gc.freeze()
            gc.enable()
        return OK

    def _run(self) -> None:
        if self._plugin is None:
            self._cannot_load = True
            self._plugin = (self._class or plugin_class(self._source))()
            self._cannot_load = False
        if self._callback == "local_user_init":
            for script in set(self._omitted).intersection(job_scripts_of(type(self._plugin))):
                self._spank.notice(f"{script} is new, and runs only after `slxc reload`")
        getattr(self._plugin, self._callback)(self._spank)

    def _guard(self, action: Callable[[], None]) -> int:
        try:
            if self._held and self._callback in _BEFORE_TASKS:
                _with_output_on_stderr(action)
            else:
                action()
        except BaseException as error:
            return self._fail(error)
        return OK

    def _fail(self, error: BaseException) -> int:
        failure = failures.describe(error)
        if self._held and self._callback in _BEFORE_TASKS:
            self._held.hold(failure, for_all_tasks=self._callback == "task_post_fork")
            return CONTAINED
        self._spank.error(failure)
        if self._context not in ("slurmd", "job_script") or failures.is_refusal(error):
            return FAILED
        if self._callback == "job_prolog":
            failures.leave_for_steps(self._name, self._spank.job_id, failure)
        return CONTAINED


def _with_output_on_stderr(action: Callable[[], None]) -> None:
    """An extern step's stdout is still its pipe to slurmd, where a print would fail the job."""
    saved = os.dup(1)
    os.dup2(2, 1)
    try:
        action()
    finally:
        os.dup2(saved, 1)
        os.close(saved)


_loaded: dict[str, _Loaded] = {}


def dispatch(
    name: str, source: str, omitted: str, callback: str, handle: int, args: list[str]
) -> int:
    """`omitted` names the job scripts that the plugin did not have when its shim was built."""
    tracing.adopt_process()
    if name not in _loaded:
        _loaded[name] = _Loaded(name, source, omitted.split())
    if callback == "preload":
        return _loaded[name].preload()
    if callback == "option":
        return _loaded[name].deliver_option(*args)
    return _loaded[name].call(callback, handle, args)
