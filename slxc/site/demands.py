"""How many nodes a batch script's header asks for, and how large each must be."""

import re
from math import ceil

from slxc.site import hostlists
from slxc.site.draft import Place
from slxc.site.nodes import Kind
from slxc.site.resources import Resource, parse_resources
from slxc.site.syntax import Row

# What a node has at most when the header leaves the number of nodes open.
_USUAL_CPUS, _USUAL_GPUS = 256, 8
_LEAST_CPUS, _LEAST_MEMORY_PER_CPU = 4, 512
_LAYOUT = ("sockets-per-node", "cores-per-socket", "threads-per-core")


class Demand:
    def __init__(self, options: Row, script: Place) -> None:
        self._options, self._script = options, script
        self._tasks = self._number("ntasks") or self._number("ntasks-per-gpu") * self._gpus("gpus")
        self._task_cpus = self._number("cpus-per-task") or self._per_task("cpu") or 1
        self._task_gpus = self._gpus("gpus-per-task") or self._per_task("gpu")
        self.named, self.excluded = self._hosts("nodelist"), self._hosts("exclude")
        counted = re.findall(r"\*([0-9]{1,9})", self._text("constraint"))
        least = max(len(self.named), sum(map(int, counted)))
        self.nodes = max(least, self._asked_nodes() or self._implied_nodes())

    def kind(self) -> Kind:
        layout = self._layout()
        sockets = layout[0] or 1
        tasks = self._number("ntasks-per-node") or self._number("ntasks-per-socket") * layout[0]
        tasks = max(tasks, ceil(self._tasks / self.nodes), 1)
        gpus = max(
            self._gpus("gres"),
            self._gpus("gpus-per-node"),
            self._gpus("gpus-per-socket") * sockets,
            ceil(self._gpus("gpus") / self.nodes),
            self._task_gpus * tasks,
            ceil(tasks / self._number("ntasks-per-gpu")) if self._number("ntasks-per-gpu") else 0,
        )
        tasks = max(tasks, gpus * self._number("ntasks-per-gpu"))
        cpus = self._task_cpus * (1 if "overcommit" in self._options else tasks)
        cpus = max(cpus, self._number("mincpus"), gpus * self._number("cpus-per-gpu"), _LEAST_CPUS)

        conf = {"TmpDisk": self._mebibytes("tmp")} if "tmp" in self._options else {}
        if any(layout):
            threads = layout[2] or 1
            cores = max(layout[1], ceil(cpus / sockets))
            conf |= {"Sockets": sockets, "CoresPerSocket": cores, "ThreadsPerCore": threads}
            cpus = sockets * cores * threads
        memory = max(
            self._mebibytes("mem"),
            cpus * max(self._mebibytes("mem-per-cpu"), _LEAST_MEMORY_PER_CPU),
            gpus * self._mebibytes("mem-per-gpu"),
        )
        wanted = " ".join(self._text(each) for each in ("constraint", "prefer", "batch"))
        features = dict.fromkeys(re.findall(r"[^\s&|,()\[\]]+", re.sub(r"\*[0-9]+", "", wanted)))
        resources = self._resources(gpus, tasks)
        return Kind(cpus, memory, resources, tuple(features), tuple(conf.items()), self._script)

    def _asked_nodes(self) -> int:
        if not (option := self._options.get("nodes")):
            return 0
        option.place.refuse_large_numbers(option.key, option.value, 9)
        if not (found := re.fullmatch(r"([0-9]+)([-,:][0-9]+)*", option.value)):
            raise option.place.error(f"--nodes must be a number or a range, not {option.value!a}")
        # With a range, the tasks may need more than its least.
        return max(int(found[1]), self._nodes_for_shares() if found[2] else 0)

    def _implied_nodes(self) -> int:
        gpus = max(self._gpus("gpus"), self._task_gpus * self._tasks)
        usual = ceil(self._tasks * self._task_cpus / _USUAL_CPUS), ceil(gpus / _USUAL_GPUS)
        fitting = min(max(usual), self._tasks or max(usual))
        return self._nodes_for_shares() or len(self.named) or max(fitting, 1)

    def _nodes_for_shares(self) -> int:
        gpus_per_node = self._gpus("gpus-per-node") or self._gpus("gres")
        shares = (self._tasks, self._number("ntasks-per-node")), (self._gpus("gpus"), gpus_per_node)
        return max((ceil(total / share) for total, share in shares if share), default=0)

    def _layout(self) -> list[int]:
        if option := self._options.get("extra-node-info"):
            option.place.refuse_large_numbers(option.key, option.value, 4)
        given = (self._text("extra-node-info") + "::").split(":")
        return [
            self._number(key) or (int(word) if re.fullmatch("[0-9]+", word) else 0)
            for key, word in zip(_LAYOUT, given, strict=False)
        ]

    def _resources(self, gpus: int, tasks: int) -> tuple[Resource, ...]:
        keys = ("gres", "gpus", "gpus-per-node", "gpus-per-socket", "gpus-per-task")
        asked = [each for key in keys for each in self._asked(key)]
        asked += [
            each._replace(amount=each.amount * tasks) for each in self._asked("tres-per-task")
        ]
        others = [each for each in asked if each.name not in ("gpu", "cpu")]
        gpus = max(gpus, any(each.name in ("mps", "shard") for each in others))
        types = list(dict.fromkeys(each.type for each in asked if each.name == "gpu" and each.type))
        # The first has them all. The others are named so that their loss is reported.
        own = [
            Resource("gpu", each, 0 if index else gpus) for index, each in enumerate(types or [""])
        ]
        return (*own, *others) if gpus else tuple(others)

    def _asked(self, key: str) -> list[Resource]:
        if not (option := self._options.get(key)):
            return []
        text = option.value
        if key.startswith("gpus"):
            if not re.fullmatch(r"([\w.+-]+:)?[0-9]+(,[\w.+-]+:[0-9]+)*", text):
                raise option.place.error(f"{option.key} must be such as 4 or a100:4, not {text!a}")
            text = ",".join(f"gpu:{each}" for each in option.items)
        return parse_resources(text, option.place)

    def _gpus(self, key: str) -> int:
        return sum(each.amount for each in self._asked(key) if each.name == "gpu")

    def _per_task(self, name: str) -> int:
        return sum(each.amount for each in self._asked("tres-per-task") if each.name == name)

    def _hosts(self, key: str) -> list[str]:
        option = self._options.get(key)
        return list(dict.fromkeys(hostlists.expand(option.value, option.place))) if option else []

    def _text(self, key: str) -> str:
        return self._options[key].checked("text") if key in self._options else ""

    def _number(self, key: str) -> int:
        return int(self._options[key].checked("count")) if key in self._options else 0

    def _mebibytes(self, key: str) -> int:
        if not (option := self._options.get(key)):
            return 0
        option.place.refuse_large_numbers(option.key, option.value, 12)
        if not (found := re.fullmatch(r"([0-9]+)(?:([kmgt])b?)?", option.value.lower())):
            raise option.place.error(f"{option.key} must be such as 64G, not {option.value!a}")
        return ceil((int(found[1]) << 10 * "kmgt".index(found[2] or "m")) / 1024)
