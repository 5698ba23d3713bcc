"""Keyword arguments become Slurm's long options."""

from collections.abc import Mapping, Sequence

Option = str | int | bool | Sequence[str] | None


def long_options(options: Mapping[str, Option]) -> list[str]:
    """cpus_per_task=2 is --cpus-per-task=2. True is a bare flag; False and None are left out."""
    words = []
    for keyword, value in options.items():
        flag = "--" + keyword.replace("_", "-")
        if value is True:
            words.append(flag)
        elif isinstance(value, list | tuple):
            words.append(f"{flag}={','.join(map(str, value))}")
        elif value is not None and value is not False:
            words.append(f"{flag}={value}")
    return words
