"""What the arguments of Slurm's commands say about the host's files and input."""

import os
from collections.abc import Callable, Sequence

# Those of sbatch that never take the next word. Plugins add only long options.
_SHORT_FLAGS = "hHOsQvVW"
_SHORT_WITH_OPTIONAL_VALUE = "k"
_LONG_FLAGS = (
    *("contiguous", "exact", "exclusive", "get-user-env", "help", "hold", "ignore-pbs", "nice"),
    *("no-kill", "no-requeue", "overcommit", "oversubscribe", "parsable", "propagate", "quiet"),
    *("reboot", "requeue", "spread-job", "stepmgr", "test-only", "usage", "use-min-nodes"),
    *("verbose", "version", "wait"),
)
_SACCTMGR_CHANGES = ("add", "archive", "clear", "create", "delete", "load", "modify", "remove")
_SACCTMGR_MAY_ASK = (*_SACCTMGR_CHANGES, "rollup", "shutdown", "update")


def script_among(arguments: Sequence[str], needs_value: Callable[[str], bool]) -> int | None:
    """The index of sbatch's first word that is neither an option nor the value of one.

    `needs_value` asks sbatch about an option that may be a plugin's, where a file follows it.
    """
    index = 0
    while index < len(arguments):
        word, following = arguments[index], arguments[index + 1 : index + 2]
        if word == "--":
            return index + 1 if following else None
        if word == "-" or not (word.startswith("-") or word == ":"):
            return index
        index += 2 if following and _takes(word, following[0], needs_value) else 1
    return None


def _takes(option: str, following: str, needs_value: Callable[[str], bool]) -> bool:
    if not option.startswith("--"):
        rest = option[1:].lstrip(_SHORT_FLAGS)
        return len(rest) == 1 and rest not in _SHORT_WITH_OPTIONAL_VALUE
    if "=" in option or any(each.startswith(option[2:]) for each in _LONG_FLAGS):
        return False
    if following.startswith("-"):
        return False
    return needs_value(option) if is_file(following) else True


def is_file(path: str) -> bool:
    """Or a pipe, as the shell's <(...) is."""
    return os.path.exists(path) and not os.path.isdir(path)


def reads_input(command: str, arguments: Sequence[str]) -> bool:
    """For sbatch, when it has no script."""
    words = [each for each in arguments if not each.startswith("-")]
    if command == "sbatch":
        return not any(each.startswith("--wrap") for each in arguments)
    if command == "sacctmgr" and words:  # it asks before a change
        is_sure = any(map(_is_immediate, arguments))
        return not is_sure and any(each.startswith(words[0].lower()) for each in _SACCTMGR_MAY_ASK)
    if command == "scrontab":
        return not words and "-l" not in arguments
    if command in ("sacctmgr", "scontrol"):
        return not words
    return command in ("srun", "salloc", "sattach")


def _is_immediate(word: str) -> bool:
    return word.startswith("--i") or (word[:1] == "-" and word[1:].isalpha() and "i" in word)
