"""NVIDIA_REQUIRE_* expressions. A blank means or, and a comma and."""

from slxc.guest.gpu import GpuError

# Longest first. Each with the signs of a comparison that satisfy it.
_OPERATORS = {">=": (0, 1), "<=": (-1, 0), "!=": (-1, 1), "=": (0,), ">": (1,), "<": (-1,)}
_FACTS = ("cuda", "driver", "arch", "brand")


def check(expression: str, facts: dict[str, str]) -> None:
    """A condition on a fact that is absent holds, as one on a GPU does when there is none."""
    unmet = [
        [condition for condition in choice.split(",") if condition and not _holds(condition, facts)]
        for choice in expression.split()
    ]
    if unmet and all(unmet):
        reason = f"requirement error: unsatisfied condition: {unmet[0][0]}"
        if unmet[0][0].startswith("cuda"):
            reason += ", please update your driver to a newer version, or use an earlier cuda "
            reason += "container"
        raise GpuError(reason)


def _holds(condition: str, facts: dict[str, str]) -> bool:
    operator = next((each for each in _OPERATORS if each in condition), "=")
    name, _, wanted = condition.lower().partition(operator)
    is_version = all(part.isdecimal() for part in wanted.split("."))
    is_valid = bool(wanted) and operator in ("=", "!=") if name == "brand" else is_version
    if name not in _FACTS or not is_valid:
        raise GpuError(f"requirement error: invalid expression: {condition}")
    if name not in facts:
        return True
    if name == "brand":
        return (facts[name].lower() == wanted) == (operator == "=")
    present, needed = _numbers(facts[name]), _numbers(wanted)
    return (present > needed) - (present < needed) in _OPERATORS[operator]


def _numbers(version: str) -> list[int]:
    numbers = [int(part) for part in version.split(".")]
    while numbers and numbers[-1] == 0:
        numbers.pop()
    return numbers
