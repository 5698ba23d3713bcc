"""job_container.conf, oci.conf and mpi.conf, less what nodes cannot have."""

import posixpath
import re
from collections.abc import Iterable, Mapping

from slxc.site import hostlists, keys
from slxc.site.copying import Copier
from slxc.site.draft import Draft, Place
from slxc.site.folder import SLURM_FOLDER, SiteFolder
from slxc.site.releases import drop_if_lacking, why_lacking
from slxc.site.secrets import line_with_secret
from slxc.site.syntax import Reader, Row, Setting
from slxc.spec.hostlist import fold
from slxc.spec.releases import release_named

_BASE_PATH = "/local/job_container"
_PRIVATE_FOLDERS = ("/tmp", "/var/tmp", "/dev/shm", "/run/lock", "/mnt", "/media")
_CONTAINER_KEYS = keys.by_key(
    {
        "text": "NodeName BasePath Dirs",
        "switch": "AutoBasePath Shared EntireStepInNS",
        "count": "CloneNSScript_Wait CloneNSEpilog_Wait",
        "program": "InitScript CloneNSScript CloneNSEpilog",
    }
)


class PluginFiles:
    def __init__(self, folder: SiteFolder, reader: Reader, copier: Copier, draft: Draft) -> None:
        self._folder, self._reader, self._copier, self._draft = folder, reader, copier, draft

    def add_job_container(self, plugin: Setting, kept: Mapping[str, str]) -> None:
        draft, kind = self._draft, plugin.checked("text").lower().rpartition("/")[2]
        if kind != "tmpfs":
            reason = "that is Slurm's default" if kind == "none" else "slxc converts only tmpfs"
            draft.dropped(plugin.place, str(plugin), reason)
            return
        key, value = "NamespaceType", "namespace/tmpfs"
        if why_lacking(key, draft.release):
            key, value = "JobContainerType", "job_container/tmpfs"
        if key.lower() != plugin.key.lower():
            draft.changed(plugin.place, f"{plugin} is {key}={value}", "Slurm 25.11 renamed it")
        conf = draft.section("slurm", "conf")
        conf[key] = value
        flags = re.findall(r"[^,]+", str(conf.get("PrologFlags", "")))
        if "contain" not in map(str.lower, flags):
            conf["PrologFlags"] = ",".join([*flags, "contain"])
            draft.changed(plugin.place, "PrologFlags has contain", f"{value} needs it")

        if (rows := self._rows("job_container.conf")) is None:
            reason = "job_container.conf is not in the folder"
            draft.changed(plugin.place, f"BasePath is {_BASE_PATH}", reason)
            rows = [{"basepath": Setting("BasePath", _BASE_PATH, plugin.place)}]
        self._write("job_container.conf", (self._container_line(row, kept) for row in rows))

    def add_oci(self) -> None:
        if not (rows := self._rows("oci.conf")):
            return
        lines = []
        for setting in (each for row in rows for each in row.values()):
            if self._is_possible("oci.conf", setting):
                lines.append(_word(setting.key, setting.value))
                self._copier.copy_named_paths(setting.value)
        place = self._report_copy("oci.conf", rows, lines)
        reason = "nodes need the runtime that it names. Add that to `packages`"
        self._draft.add_outcome("Left to you", place, "oci.conf", reason)

    def add_mpi(self) -> None:
        if not (rows := self._rows("mpi.conf")):
            return
        lines = []
        for setting in (each for row in rows for each in row.values()):
            if not release_named(self._draft.release).package_has_pmix:
                reason = f"Debian builds Slurm {self._draft.release} without PMIx"
                self._draft.dropped(setting.place, setting.key, reason)
            elif re.search("(?i)UCX|TmpDir", setting.key):
                self._draft.dropped(setting.place, setting.key, keys.NO_HARDWARE)
            elif self._is_possible("mpi.conf", setting):
                lines.append(_word(setting.key, setting.value))
        if lines:
            place = self._report_copy("mpi.conf", rows, lines)
            self._draft.add_outcome("Left to you", place, "mpi.conf", keys.FOR_PMIX)

    def _container_line(self, row: Row, kept: Mapping[str, str]) -> str:
        words = {}
        if nodes := row.get("nodename"):
            names = hostlists.expand(nodes.value, nodes.place)
            if not (names := tuple(kept[each] for each in names if each in kept)):
                subject = f"line {nodes.place.line}"
                self._draft.dropped(nodes.place, subject, "none of its nodes was kept")
                return ""
            words["NodeName"] = fold(names)
        for lower, setting in row.items():
            if lower not in _CONTAINER_KEYS:
                reason = keys.why_unknown(lower, _CONTAINER_KEYS, self._draft.release)
                self._draft.dropped(setting.place, setting.key, reason)
            elif lower != "nodename" and self._is_possible("job_container.conf", setting):
                key, form = _CONTAINER_KEYS[lower]
                if value := self._container_value(key, form, setting):
                    words[key] = value
        if "basepath" in row and "BasePath" not in words:
            return ""
        if "BasePath" in words:
            words["AutoBasePath"] = "true"
        return " ".join(_word(key, value) for key, value in words.items())

    def _container_value(self, key: str, form: str, setting: Setting) -> str | None:
        if form == "program":
            return self._copier.programs(setting)
        value = setting.checked(form)
        if key == "AutoBasePath":
            if not setting.is_on:
                self._draft.changed(setting.place, f"{key} is true", "a new node lacks the folder")
            return "true"
        if key == "BasePath" and value.lower() != "none":
            if not re.match(r"/local/(?!enroot\b).", posixpath.normpath(value)):
                reason = "a node's own disk is /local"
                self._draft.changed(setting.place, f"{setting} is {_BASE_PATH}", reason)
                return _BASE_PATH
        elif key == "Dirs":
            folders = list(map(posixpath.normpath, setting.items))
            for each in (each for each in folders if each not in _PRIVATE_FOLDERS):
                self._draft.dropped(setting.place, f"Dirs={each}", "nodes lack the site's disks")
            return ",".join(each for each in folders if each in _PRIVATE_FOLDERS)
        return value

    def _rows(self, name: str) -> list[Row] | None:
        path = self._folder.file(name)
        return self._reader.rows(path) if path else None

    def _is_possible(self, name: str, setting: Setting) -> bool:
        if line_with_secret(str(setting)):
            self._draft.dropped(setting.place, setting.key, "keys and passwords are never copied")
            return False
        setting.checked("text")
        subjects = (f"{name}:{setting.key}", f"{name}:{setting}")
        return not any(drop_if_lacking(each, setting.place, self._draft) for each in subjects)

    def _report_copy(self, name: str, rows: list[Row], lines: list[str]) -> Place:
        self._write(name, lines)
        place = Place(next(iter(rows[0].values())).place.file)
        self._copier.report_copy(place, f"{SLURM_FOLDER}/{name}")
        return place

    def _write(self, name: str, lines: Iterable[str]) -> None:
        text = "".join(f"{line}\n" for line in lines if line)
        self._copier.generate(f"{SLURM_FOLDER}/{name}", text, is_program=False)


def _word(key: str, value: str) -> str:
    value = re.sub(r"[#\\]", r"\\\g<0>", value)
    return f'{key}="{value}"' if re.search(r"\s|^$", value) else f"{key}={value}"
