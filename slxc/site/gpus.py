"""The simulated GPUs for a node's `Gres=gpu:...`, whose types may be MIG profiles."""

import re
from collections import Counter
from collections.abc import Mapping

from slxc.site.draft import Draft, Place, Table
from slxc.spec.gpus import MAX_GPUS
from slxc.spec.mig import BOARDS, Board

_PROFILE = r"(?:(?P<prefix>[A-Za-z][\w.-]{0,31})_)?(?P<profile>[1-7]g\.[0-9]+gb)"


def gpus_for(
    amounts: Mapping[str, int], has_types: bool, place: Place, draft: Draft
) -> int | Table | list[Table]:
    """`amounts` is by type. Without `has_types`, a type only says which model to simulate."""
    whole, instances = dict[str, int](), dict[str, Counter[str]]()
    for type_, amount in amounts.items():
        found = re.fullmatch(_PROFILE, type_, re.ASCII)
        if found and any(found["profile"] in each.profiles for each in BOARDS):
            of_prefix = instances.setdefault(found["prefix"] or "", Counter())
            of_prefix[found["profile"]] += min(amount, 7 * MAX_GPUS)
        else:
            whole[type_] = amount
    tables = [_whole_gpus(type_, amount, place, draft) for type_, amount in whole.items()]
    for prefix, profiles in instances.items():
        tables += _divided_gpus(prefix, profiles, hints=" ".join([prefix, *whole]).lower())
    if not has_types:
        tables = [each | {"type": False} for each in tables]

    if (total := sum(each["count"] for each in tables)) > MAX_GPUS:
        draft.changed(place, f"{total} GPUs", f"a node has at most {MAX_GPUS}")
        del tables[MAX_GPUS:]
        for each in tables:
            each["count"] = min(each["count"], MAX_GPUS)
        while sum(each["count"] for each in tables) > MAX_GPUS:
            max(tables, key=lambda each: each["count"])["count"] -= 1
    if len(tables) > 1:
        return tables
    return tables[0] if tables[0].keys() - {"count"} else int(tables[0]["count"])


def _whole_gpus(type_: str, count: int, place: Place, draft: Draft) -> Table:
    if not type_:
        return {"count": count}
    model = re.sub(r"[^A-Za-z0-9_.-]", "_", type_)
    model = (f"gpu{model}" if re.fullmatch(r"[0-9]+[kmgtp]?|[_.-].*", model, re.I) else model)[:32]
    if model != type_:
        reason = "a GPU's type has up to 32 letters, digits, _, . and -"
        draft.changed(place, f"{type_} is {model}", reason)
    return {"count": count, "model": model.lower()} | (
        {"type": model} if model != model.lower() else {}
    )


def _divided_gpus(prefix: str, profiles: Counter[str], hints: str) -> list[Table]:
    """On few GPUs, and of the model that the node's types name if that has them."""
    tables: list[Table] = []
    while profiles := +profiles:

        def merit(board: Board, wanted: Counter[str] = profiles) -> tuple[int, bool, int]:
            is_named = bool(re.search(rf"(?<![a-z0-9]){board.model}(?![0-9])", hints))
            return len(board.profiles.keys() & wanted), is_named, -len(_packed(board, wanted))

        board = max(BOARDS, key=merit)
        for layout, count in Counter(map(tuple, _packed(board, profiles))).items():
            table = {"count": count, "model": board.model, "memory": f"{board.gigabytes}G"}
            tables.append(table | {"mig": list(layout)} | ({"type": prefix} if prefix else {}))
        profiles = Counter({name: n for name, n in profiles.items() if name not in board.profiles})
    return tables


def _packed(board: Board, profiles: Counter[str]) -> list[list[str]]:
    """Those that it has. A site mostly gives its GPUs one layout, or else fills each in turn."""
    known = [name for name in profiles.elements() if name in board.profiles]
    known.sort(key=lambda name: -board.profiles[name].slices)
    in_turn: list[list[str]] = []
    for name in known:
        with_room = (each for each in in_turn if board.placements([*each, name]) is not None)
        if layout := next(with_room, None):
            layout.append(name)
        else:
            in_turn.append([name])
    for count in range(1, len(in_turn)):
        alike = [known[first::count] for first in range(count)]
        if all(board.placements(each) is not None for each in alike):
            return alike
    return in_turn
