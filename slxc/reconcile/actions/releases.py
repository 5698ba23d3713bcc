"""The start and the end of a change of Slurm's release. New containers do the rest."""

import json
from collections.abc import Iterable
from dataclasses import dataclass

from slxc.layout import LAYOUT
from slxc.nodes.volumes import is_on_volume
from slxc.reconcile.actions.action import Action, Work
from slxc.reconcile.release_changes import ReleaseChange
from slxc.state.observed import EARLIER_RELEASES


@dataclass(frozen=True)
class BeginReleaseChange(Action):
    changes: tuple[ReleaseChange, ...]
    """Those that the nodes have yet to make."""
    earlier: dict[str, str]

    @property
    def has_work(self) -> bool:
        return bool(self.changes)

    @property
    def upgrades(self) -> list[ReleaseChange]:
        return [each for each in self.changes if each.is_upgrade]

    def steps(self) -> Iterable[str]:
        return (f"keep a copy of {each.data.holds}" for each in self.upgrades)

    def losses(self) -> Iterable[str]:
        for each in self.changes:
            holds, path = each.data.holds, each.data.path
            if each.starts_afresh:
                yield f"{holds}, {each.obstacle}"
            elif each.is_abandoned:
                yield f"what Slurm {each.present} has added to {holds}"
            elif is_on_volume(path):
                yield f"{holds} if the upgrade fails, since slxc keeps no copy of {path}"

    def apply(self, work: Work) -> None:
        _note(work, json.dumps(self.earlier))


@dataclass(frozen=True)
class FinishReleaseChange(Action):
    """Removes the folders of other releases."""

    kept: dict[str, str]
    """By the data's name, the folder in use, if there is one."""

    def apply(self, work: Work) -> None:
        # So that a crash leaves no note of a folder that is gone, and no folder without a note.
        _note(work, json.dumps({name: each.partition("-")[2] for name, each in self.kept.items()}))
        for name, folder in self.kept.items():
            others = ["-maxdepth", "1", "-name", f"{name}-*", "!", "-name", folder]
            remove = ["find", LAYOUT.data_volume, *others, "-exec", "rm", "-r", "{}", "+"]
            work.cluster.controller.ask(remove).check()
        _note(work, "")


def _note(work: Work, text: str) -> None:
    work.cluster.backend.set_annotation(work.cluster.name, EARLIER_RELEASES, text)
