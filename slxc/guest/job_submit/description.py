"""A job as a job_submit plugin sees it. The fields have the names of slurm.h."""

import os
from collections.abc import Mapping
from types import MappingProxyType
from typing import Generic, TypeVar

T = TypeVar("T", str, int)
Fields = dict[bytes, bytes]
"""As shim.c sends them: only those that are set, and each as text."""
_PER_CPU, _NICE_OFFSET = 1 << 63, 1 << 31


class _Job:
    __slots__ = ("_changed", "_fields")

    def __init__(self, fields: Fields, changed: Fields | None = None) -> None:
        self._fields, self._changed = fields, changed

    def __repr__(self) -> str:
        names = (name for name, each in vars(type(self)).items() if isinstance(each, _Field))
        values = {name: getattr(self, name) for name in names if name != "script"}
        listed = ", ".join(f"{name}={each!r}" for name, each in values.items() if each is not None)
        return f"{type(self).__name__}({listed})"


class _Field(Generic[T]):
    """None stands for Slurm's NULL and NO_VAL."""

    def __init__(self, *, is_fixed: bool = False) -> None:
        self._is_fixed = is_fixed

    def __set_name__(self, _: type, name: str) -> None:
        self.name = name

    def __get__(self, job: _Job, _: type | None = None) -> T | None:
        text = job._fields.get(self.key)
        return self.parse(text) if text else None

    def __set__(self, job: _Job, value: T | None) -> None:
        if self._is_fixed or job._changed is None:
            raise AttributeError(f"{self.name} cannot be changed")
        job._fields[self.key] = job._changed[self.key] = b"" if value is None else self.spell(value)

    @property
    def key(self) -> bytes:
        return self.name.encode()

    def parse(self, text: bytes) -> T | None:
        raise NotImplementedError

    def spell(self, value: T) -> bytes:
        raise NotImplementedError


class _Text(_Field[str]):
    def parse(self, text: bytes) -> str:
        return os.fsdecode(text)

    def spell(self, value: str) -> bytes:
        if not isinstance(value, str) or "\0" in value:
            raise TypeError(f"{self.name} takes text without a NUL, or None, and not {value!r}")
        return os.fsencode(value)


class _Number(_Field[int]):
    def __init__(self, bits: int = 32, *, offset: int = 0, is_fixed: bool = False) -> None:
        super().__init__(is_fixed=is_fixed)
        self._range, self._offset = range(-offset, (1 << bits) - offset), offset

    def parse(self, text: bytes) -> int | None:
        return int(text) - self._offset

    def spell(self, value: int) -> bytes:
        if not isinstance(value, int):
            raise TypeError(f"{self.name} takes a whole number or None, and not {value!r}")
        if value not in self._range:
            raise ValueError(f"{self.name} is from {self._range[0]} to {self._range[-1]}: {value}")
        return b"%d" % (value + self._offset)


class _Memory(_Number):
    """Slurm keeps both kinds in one field, so setting one unsets the other."""

    key = b"pn_min_memory"

    def __init__(self, flag: int) -> None:
        super().__init__(62)
        self._flag = flag

    def __set__(self, job: _Job, value: int | None) -> None:
        if value is not None or self.__get__(job) is not None:
            super().__set__(job, value)

    def parse(self, text: bytes) -> int | None:
        return int(text) - self._flag if int(text) & _PER_CPU == self._flag else None

    def spell(self, value: int) -> bytes:
        return b"%d" % (int(super().spell(value)) + self._flag)


class JobDescription(_Job):
    """What the user has asked for. A field is None unless the request sets it."""

    __slots__ = ()
    INFINITE = (1 << 32) - 1
    """The time limit of --time=unlimited."""

    user_id = _Number(is_fixed=True)
    group_id = _Number(is_fixed=True)
    alloc_node = _Text(is_fixed=True)
    submit_line = _Text(is_fixed=True)

    name = _Text()
    account = _Text()
    partition = _Text()
    qos = _Text()
    reservation = _Text()
    wckey = _Text()
    comment = _Text()
    admin_comment = _Text()
    dependency = _Text()
    array_inx = _Text()
    mail_user = _Text()
    script = _Text()
    """None for srun and salloc."""
    work_dir = _Text()
    std_in = _Text()
    std_out = _Text()
    std_err = _Text()

    features = _Text()
    licenses = _Text()
    req_nodes = _Text()
    exc_nodes = _Text()
    tres_per_job = _Text()
    tres_per_node = _Text()
    tres_per_socket = _Text()
    tres_per_task = _Text()
    cpus_per_tres = _Text()
    mem_per_tres = _Text()

    time_limit = _Number()
    """In minutes, as is time_min."""
    time_min = _Number()
    begin_time = _Number(63)
    """In seconds since 1970, as is deadline."""
    deadline = _Number(63)
    min_nodes = _Number()
    max_nodes = _Number()
    min_cpus = _Number()
    num_tasks = _Number()
    cpus_per_task = _Number(16)
    ntasks_per_node = _Number(16)
    min_mem_per_node = _Memory(0)
    """In MiB, as is min_mem_per_cpu."""
    min_mem_per_cpu = _Memory(_PER_CPU)
    shared = _Number(16)
    """0 for --exclusive."""
    requeue = _Number(16)
    priority = _Number()
    site_factor = _Number(offset=_NICE_OFFSET)
    nice = _Number(offset=_NICE_OFFSET)

    @property
    def environment(self) -> Mapping[str, str]:
        """That of a batch job."""
        variables = (each for key, each in self._fields.items() if key.startswith(b"$"))
        return MappingProxyType(dict(os.fsdecode(each).partition("=")[::2] for each in variables))


class JobRecord(_Job):
    """A job that Slurm has. Nothing in it can be changed."""

    __slots__ = ()

    job_id = _Number()
    user_id = _Number()
    name = _Text()
    account = _Text()
    partition = _Text()
    comment = _Text()
    time_limit = _Number()
