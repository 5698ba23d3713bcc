"""Generic resources, as a NodeName line, gres.conf and a job name them."""

import re
from collections import Counter
from typing import NamedTuple

from slxc.site import hostlists
from slxc.site.draft import Draft, Place, Table
from slxc.site.gpus import gpus_for
from slxc.site.syntax import Row

_SIMULATED = "the cluster's GPUs are simulated, and slxc writes their gres.conf"
_UNITS = "kmgtp"


class Resource(NamedTuple):
    name: str
    type: str
    amount: int
    is_consumed: bool = True
    shows_type: bool = True
    """Without it, `type` only says which model to simulate."""

    def __str__(self) -> str:
        # Shares of a GPU take its type.
        type_ = "" if self.name in ("mps", "shard") else self.type
        words = (self.name, type_, "" if self.is_consumed else "no_consume", self._count())
        return ":".join(filter(None, words))

    def _count(self) -> str:
        power = max(each for each in range(len(_UNITS) + 1) if not self.amount % 1024**each)
        return f"{self.amount >> 10 * power}{f' {_UNITS}'[power].upper()}".strip()


def parse_resources(text: str, place: Place) -> list[Resource]:
    place.refuse_large_numbers("a resource's count", text, 18)
    resources = []
    for item in re.findall(r"[^,\s]+", re.sub(r"\([^()]*\)", "", text)):
        name, *words = item.removeprefix("gres/").removeprefix("gres:").replace("=", ":").split(":")
        amount = re.fullmatch(rf"([0-9]+)([{_UNITS}]?)b?", "".join(words[-1:]).lower())
        types = [each for each in words[: -1 if amount else None] if each != "no_consume"]
        if len(types) > 1 or not re.fullmatch(
            r"[A-Za-z][\w-]*(:[\w.+-]+)?", ":".join([name, *types])
        ):
            raise place.error(f"{item!a} is not a resource such as gpu:a100:4")
        count = int(amount[1]) * 1024 ** (f" {_UNITS}".index(amount[2] or " ")) if amount else 1
        name = "gpu" if name.lower() == "gpu" else name
        resources.append(Resource(name, "".join(types), count, "no_consume" not in words))
    return [each for each in resources if each.amount and each.name.lower() != "none"]


def resource_keys(resources: list[Resource], place: Place, draft: Draft) -> Table:
    """`gpus` and `gres` of a node group."""
    table: Table = {}
    if gpus := [each for each in resources if each.name == "gpu" and each.amount]:
        amounts: Counter[str] = Counter()
        for each in gpus:
            amounts[each.type] += each.amount
        table["gpus"] = gpus_for(amounts, any(each.shows_type for each in gpus), place, draft)
    if others := [str(each) for each in resources if each.name != "gpu"]:
        table["gres"] = others
    return table


def gpu_types(gres_conf: list[Row], draft: Draft) -> dict[str | None, str]:
    """By node, and under None for all nodes. The rest of the file is about real hardware."""
    types: dict[str | None, str] = {}
    for row in gres_conf:
        nodes = row.get("nodename")
        names = hostlists.expand(nodes.value, nodes.place) if nodes else [None]
        if "autodetect" in row:
            reason = f"{_SIMULATED}. To rehearse it, add nvml = true under [services]"
            draft.changed(row["autodetect"].place, str(row["autodetect"]), reason)
        if name := row.get("name"):
            if name.value.lower() != "gpu":
                reason = "it is counted as slurm.conf says, with no device behind it"
                draft.changed(name.place, str(name), reason)
                continue
            draft.changed(name.place, str(name), _SIMULATED)
            if "type" in row:
                types = dict.fromkeys(names, row["type"].checked("text")) | types
        elif "autodetect" not in row:
            raise next(iter(row.values())).place.error("it has neither Name nor AutoDetect")
    return types
