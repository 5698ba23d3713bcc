"""What the arguments of Slurm's commands say about the host's files and input."""

import os
import re
import shlex
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress

# Those of sbatch that never take the next word. Plugins add only long options.
_SHORT_FLAGS = "hHOsQvVW"
_SHORT_WITH_OPTIONAL_VALUE = "k"
_LONG_FLAGS = (
    *("contiguous", "exact", "exclusive", "get-user-env", "help", "hold", "ignore-pbs", "nice"),
    *("no-kill", "no-requeue", "overcommit", "oversubscribe", "parsable", "propagate", "quiet"),
    *("reboot", "requeue", "spread-job", "stepmgr", "test-only", "usage", "use-min-nodes"),
    *("verbose", "version", "wait"),
)
_FLAGS_OF_SRUN = (*_LONG_FLAGS, "label", "overlap", "pty", "unbuffered", "multi-prog")
_PATH_OPTIONS = {"D": "chdir", "o": "output", "e": "error"}
_PATH_VARIABLES = {
    "sbatch": {"SBATCH_OUTPUT": "output", "SBATCH_ERROR": "error"},
    "srun": {
        **dict.fromkeys(("SLURM_REMOTE_CWD", "SLURM_WORKING_DIR"), "chdir"),
        **dict.fromkeys(("SLURM_STDOUTMODE", "SRUN_OUTPUT"), "output"),
        **dict.fromkeys(("SLURM_STDERRMODE", "SRUN_ERROR"), "error"),
    },
}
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


def paths_in(command: str, options: Sequence[str], script: bytes) -> dict[str, str]:
    """--chdir, --output and --error: of #SBATCH lines, then of variables, then of arguments."""
    header = re.match(rb"(?:[ \t]*(?:#.*)?\n)*", script + b"\n")
    found: dict[str, str] = {}
    for line in re.findall(rb"(?m)^#SBATCH(.*)", header[0] if header else b""):
        with suppress(ValueError):  # sbatch will say what is wrong
            found.update(_paths_among(command, shlex.split(os.fsdecode(line), comments=True)))
    for name, option in _PATH_VARIABLES.get(command, {}).items():
        found |= {option: os.environ[name]} if os.environ.get(name) else {}
    return found | dict(_paths_among(command, options))


def _paths_among(command: str, arguments: Sequence[str]) -> Iterator[tuple[str, str]]:
    """Up to the first word that is no option and no option's value."""
    flags = _SHORT_FLAGS if command == "sbatch" else "EhHlOQsuvVXZ"
    words = list(arguments)
    while words and (word := words.pop(0)) != "--" and (word.startswith("-") or word == ":"):
        if word.startswith("--"):
            name, is_attached, value = word[2:].partition("=")
            is_flag = name in _FLAGS_OF_SRUN or name.startswith(("no-", "container-w"))
        else:
            name, value = (rest := word[1:].lstrip(flags))[:1], rest[1:]
            name, is_attached, is_flag = _PATH_OPTIONS.get(name, ""), value, rest in ("", "k")
        if not (is_attached or is_flag) and words and not words[0].startswith("-"):
            value = words.pop(0)
        for option in _PATH_OPTIONS.values():
            if value and len(name) > 2 and option.startswith(name):
                yield option, value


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
