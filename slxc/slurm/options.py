"""Keyword arguments become Slurm's long options."""

from collections.abc import Mapping, Sequence

Option = str | int | bool | Sequence[str] | None

_OPPOSITES = {
    "container_writable": "container_readonly",
    "container_readonly": "container_writable",
    **{
        f"container_{each}": f"no_container_{each}"
        for each in ("mount_home", "remap_root", "entrypoint")
    },
}
_NOT_SLURMS = ("check", "timeout")


def long_options(options: Mapping[str, Option]) -> list[str]:
    """cpus_per_task=2 is --cpus-per-task=2. True is a bare flag, and None is left out.

    So is False, unless the flag has an opposite.
    """
    words = []
    for keyword, value in options.items():
        if keyword in _NOT_SLURMS:
            raise TypeError(f"{keyword}= belongs on the call that waits: srun() or wait()")
        if value is False and keyword in _OPPOSITES:
            words.append(_flag(_OPPOSITES[keyword]))
        elif value is True:
            words.append(_flag(keyword))
        elif isinstance(value, list | tuple | set | frozenset):
            words.append(f"{_flag(keyword)}={','.join(map(str, value))}")
        elif value is not None and value is not False:
            words.append(f"{_flag(keyword)}={value}")
    return words


def _flag(keyword: str) -> str:
    return "--" + keyword.replace("_", "-")
