"""The MIG profiles that each model has, and where instances lie in a GPU."""

from collections.abc import Sequence
from typing import NamedTuple


class Profile(NamedTuple):
    name: str
    id: int
    slices: int
    """Of its multiprocessors."""
    size: int
    """In slices of its memory."""
    starts: tuple[int, ...]


class Board(NamedTuple):
    """A model with one size of memory."""

    model: str
    gigabytes: int
    profiles: dict[str, Profile]

    @property
    def whole(self) -> Profile:
        return max(self.profiles.values(), key=lambda each: each.size)

    def placements(self, names: Sequence[str]) -> list[int] | None:
        """Where each starts, or None if they do not fit together."""
        profiles = [self.profiles.get(name) for name in names]
        known = [each for each in profiles if each]
        if len(known) < len(names) or sum(each.slices for each in known) > self.whole.slices:
            return None
        return _placed(known, set())


def _placed(profiles: list[Profile], taken: set[int]) -> list[int] | None:
    for start in profiles[0].starts if profiles else ():
        own = set(range(start, start + profiles[0].size))
        if own.isdisjoint(taken) and (rest := _placed(profiles[1:], taken | own)) is not None:
            return [start, *rest]
    return None if profiles else []


def _of_seven(model: str, whole: int, half: int, quarter: int, eighth: int) -> Board:
    """The numbers are the gigabytes in its profiles' names."""
    profiles = [
        Profile(f"1g.{eighth}gb", 19, 1, 1, (0, 1, 2, 3, 4, 5, 6)),
        Profile(f"1g.{quarter}gb", 15, 1, 2, (0, 2, 4, 6)),
        Profile(f"2g.{quarter}gb", 14, 2, 2, (0, 2, 4)),
        Profile(f"3g.{half}gb", 9, 3, 4, (4, 0)),
        Profile(f"4g.{half}gb", 5, 4, 4, (0,)),
        Profile(f"7g.{whole}gb", 0, 7, 8, (0,)),
    ]
    return Board(model, whole, {each.name: each for each in profiles})


_OF_A30 = [
    Profile("1g.6gb", 14, 1, 1, (0, 1, 2, 3)),
    Profile("2g.12gb", 5, 2, 2, (0, 2)),
    Profile("4g.24gb", 0, 4, 4, (0,)),
]
BOARDS = (
    _of_seven("a100", 40, 20, 10, 5),
    _of_seven("a100", 80, 40, 20, 10),
    Board("a30", 24, {each.name: each for each in _OF_A30}),
    _of_seven("h100", 80, 40, 20, 10),
    _of_seven("h100", 94, 47, 24, 12),
    _of_seven("h100", 96, 48, 24, 12),
    _of_seven("gh200", 96, 48, 24, 12),
    _of_seven("h200", 141, 71, 35, 18),
    _of_seven("b200", 180, 90, 45, 23),
)


def board_for(model: str, names: Sequence[str], mebibytes: int | None = None) -> Board:
    """The smallest that can have those instances. Raises ValueError with the cure if none can."""
    if not (boards := [each for each in BOARDS if each.model == model]):
        able = ", ".join(dict.fromkeys(each.model for each in BOARDS))
        raise ValueError(f"the model {model} has no MIG. Choose one of {able}")
    sized = [each for each in boards if mebibytes in (None, each.gigabytes << 10)]
    if not sized:
        sizes = " or ".join(f'"{each.gigabytes}G"' for each in boards)
        raise ValueError(f"with MIG, the memory of the {model} is {sizes}. Remove memory")
    for board in sized:
        if board.placements(names) is not None:
            return board
    if any(board.profiles.keys() >= set(names) for board in sized):
        raise ValueError(f"those instances do not fit into one {model}. Use fewer or smaller ones")
    offers = "; ".join(f"{each.gigabytes}G has {', '.join(each.profiles)}" for each in sized)
    raise ValueError(f"no {model} has all those profiles. That of {offers}")
