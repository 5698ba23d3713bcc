"""What spank_get_item tells of the job, the step and the task."""

from __future__ import annotations

import os
from ctypes import POINTER, byref, c_char_p, c_int, c_uint16, c_uint32, c_uint64, c_void_p

from slxc.guest.spank.native import check, slurm

# In the order of enum spank_item, which is the same in every release.
_ITEMS = """
    uid gid job_id step_id node_count node_id local_task_count total_task_count cpu_count argv
    environ task_id global_task_id task_exit_status task_pid global_id_of_pid local_id_of_pid
    global_id_of local_id_of groups slurm_version major minor micro cpus_per_task job_cores
    job_memory step_cores step_memory restart_count array_job_id array_task_id
""".split()  # noqa: SIM905
_NO_VALUE = 0xFFFFFFFE


class Items:
    def __init__(self, handle: int) -> None:
        self._handle = c_void_p(handle)

    # In every context.

    @property
    def slurm_version(self) -> str:
        return self._text("slurm_version")

    @property
    def slurm_version_info(self) -> tuple[int, int, int]:
        """For comparisons, such as `>= (23, 11)`."""
        return int(self._text("major")), int(self._text("minor")), int(self._text("micro"))

    # In slurmstepd, in job_prolog and job_epilog, and in srun's local_user_init.

    @property
    def uid(self) -> int:
        return self._number("uid")

    @property
    def gid(self) -> int:
        return self._number("gid")

    @property
    def job_id(self) -> int:
        return self._number("job_id")

    # In slurmstepd, and in srun's local_user_init.

    @property
    def step_id(self) -> int:
        """From 0. Those of the batch, extern and interactive steps are just below 2**32."""
        return self._number("step_id")

    @property
    def node_count(self) -> int:
        return self._number("node_count")

    @property
    def total_task_count(self) -> int:
        return self._number("total_task_count")

    @property
    def argv(self) -> list[str]:
        count, words = c_int(), POINTER(c_char_p)()
        self._item("argv", byref(count), byref(words))
        return [os.fsdecode(word) for word in words[: count.value]]

    # In slurmstepd.

    @property
    def groups(self) -> list[int]:
        gids, count = POINTER(c_uint32)(), c_int()
        self._item("groups", byref(gids), byref(count))
        return list(gids[: count.value])

    @property
    def node_id(self) -> int:
        """This node's place among the step's, from 0."""
        return self._number("node_id")

    @property
    def local_task_count(self) -> int:
        return self._number("local_task_count")

    @property
    def cpu_count(self) -> int:
        """The step's CPUs on this node."""
        return self._number("cpu_count", kind=c_uint16)

    @property
    def cpus_per_task(self) -> int:
        return self._number("cpus_per_task")

    @property
    def job_cores(self) -> str:
        """On this node, as a list such as 0-1,4."""
        return self._text("job_cores")

    @property
    def step_cores(self) -> str:
        return self._text("step_cores")

    @property
    def job_memory(self) -> int:
        """On this node, in MiB."""
        return self._number("job_memory", kind=c_uint64)

    @property
    def step_memory(self) -> int:
        return self._number("step_memory", kind=c_uint64)

    @property
    def restart_count(self) -> int:
        """How often the job has been requeued. Only the batch step is told."""
        return self._number("restart_count")

    @property
    def array_job_id(self) -> int | None:
        """None outside a job array."""
        return None if self.array_task_id is None else self._number("array_job_id")

    @property
    def array_task_id(self) -> int | None:
        index = self._number("array_task_id")
        return None if index == _NO_VALUE else index

    def global_id_of(self, local_id: int) -> int:
        return self._number("global_id_of", local_id)

    def local_id_of(self, global_id: int) -> int:
        return self._number("local_id_of", global_id)

    # In the callbacks whose names start with task_.

    @property
    def task_id(self) -> int:
        """The task's place among this node's, from 0."""
        return self._number("task_id")

    @property
    def global_task_id(self) -> int:
        """Its rank in the step."""
        return self._number("global_task_id")

    @property
    def task_pid(self) -> int:
        """Known in task_post_fork and task_exit. Within the task, use os.getpid()."""
        return self._number("task_pid")

    @property
    def task_exit_status(self) -> int:
        """In task_exit, as from waitpid: see os.waitstatus_to_exitcode."""
        return self._number("task_exit_status")

    def global_id_of_pid(self, pid: int) -> int:
        """Once the tasks run, so in task_exit."""
        return self._number("global_id_of_pid", pid)

    def local_id_of_pid(self, pid: int) -> int:
        return self._number("local_id_of_pid", pid)

    def _number(
        self, name: str, *given: int, kind: type[c_uint16 | c_uint32 | c_uint64] = c_uint32
    ) -> int:
        value = kind()
        self._item(name, *given, byref(value))
        return value.value

    def _text(self, name: str) -> str:
        value = c_char_p()
        self._item(name, byref(value))
        return (value.value or b"").decode()

    def _item(self, name: str, *arguments: object) -> None:
        status = slurm.spank_get_item(self._handle, _ITEMS.index(name), *arguments)
        check(status, f"cannot get {name} here")
