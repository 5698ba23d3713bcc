"""Copies a site's scripts, and the files that those name, to their own paths in nodes."""

import glob
import os
import posixpath
import re
from codecs import BOM_UTF8
from pathlib import Path

from slxc.site.draft import FILES_FOLDER, Copy, Draft, Place
from slxc.site.folder import MAX_FILE_SIZE, SLURM_FOLDER, SiteFolder, read_bytes
from slxc.site.secrets import is_secret_file, line_with_secret
from slxc.site.syntax import Setting
from slxc.spec.values import check_node_path

MAX_FILES = 500
_ABSOLUTE_PATH = r"(?<![)}\w])/[\w./-]+"
_CONFIGURATION_PATH = re.compile(r"/etc/enroot/|(?!/(var|run|tmp|sys|proc|dev)/).*slurm.*/")
_MERGED_FOLDERS = (SLURM_FOLDER, "/etc/enroot")
# slxc writes these, or a node would trip over the site's.
_NEVER = re.compile(
    r"/(slurm|gres|cgroup|plugstack|enroot|topology|acct_gather|job_container|mpi|oci)\.conf"
    r"(\.d)?$|/(job_submit|cli_filter)\.lua$"
)


class Copier:
    def __init__(self, folder: SiteFolder, draft: Draft) -> None:
        self._folder, self._draft = folder, draft
        self._visited: set[str] = set()

    def programs(self, setting: Setting) -> str | None:
        """The setting's value in the cluster, or None if nothing that it names was copied."""
        if not setting.checked("text"):
            raise setting.place.error(f"{setting.key} has no path", "Give one, or remove it.")
        found = self._folder.matches(setting.value)
        copied = [target for target, path in found.items() if self.copy(path, target, True)]
        if not copied:
            reason = "its file was not copied" if found else "its file is not in the folder"
            self._draft.dropped(setting.place, f"{setting.key}={setting.value.split()[0]}", reason)
            return None
        return posixpath.normpath(posixpath.join(SLURM_FOLDER, setting.value))

    def lua_plugin(self, kind: str) -> bool:
        for path in self._folder.matches(f"{kind}.lua").values():
            if content := self._content(path):
                self._draft.files[path.name] = Copy(content, is_program=False)
                source = str(FILES_FOLDER / path.name)
                self._draft.append("plugins", {"source": source, "type": kind})
                self._report_copy(path, f"{SLURM_FOLDER}/{path.name}", content, SLURM_FOLDER)
                return True
        return False

    def copy(self, path: Path, target: str, must_run: bool = False) -> bool:
        place, stored = Place(self._folder.name(path)), target.lstrip("/")
        if target in self._visited and not must_run:
            return stored in self._draft.files
        self._visited.add(target)
        try:
            check_node_path(target)
        except ValueError:
            self._draft.dropped(place, target, "a node cannot keep a file there")
            return False
        if (content := self._content(path)) is None:
            return False
        if must_run and not content.startswith(b"#!"):
            self._draft.dropped(place, target, "it does not start with #!, so Slurm cannot run it")
            return False
        if len(self._draft.files) >= MAX_FILES:
            raise place.error(f"the site's scripts name more than {MAX_FILES} files")
        real = self._folder.require(path, place)
        is_new = stored not in self._draft.files
        self._draft.files[stored] = Copy(content, must_run or bool(real.stat().st_mode & 0o100))
        if is_new:
            self._list(target)
            self._report_copy(path, target, content, posixpath.dirname(target))
        return True

    def generate(self, target: str, script: str) -> None:
        self._draft.files[target.lstrip("/")] = Copy(script.encode(), is_program=True)
        self._list(target)

    def _list(self, target: str) -> None:
        whole = next((each for each in _MERGED_FOLDERS if target.startswith(f"{each}/")), target)
        entry = {"source": f"{FILES_FOLDER}{whole}", "target": whole}
        if entry not in self._draft.table.get("files", []):
            self._draft.append("files", entry)

    def _content(self, path: Path) -> bytes | None:
        place, real = Place(self._folder.name(path)), self._folder.followed(path)
        if not real:
            reason = "it is a link that leads out of the folder"
        elif is_secret_file(path.name) or is_secret_file(real.name):
            reason = "keys and passwords are never copied"
        elif not real.is_file() or real.stat().st_size > MAX_FILE_SIZE:
            reason = f"it is not a file of up to {MAX_FILE_SIZE >> 20} MiB"
        elif re.search(rb"[\x00-\x06\x0e-\x19]", content := read_bytes(real, place)):
            reason = "it is not text. Add it under [[files]] if it runs on Debian"
        elif line := line_with_secret(content.decode("utf-8", "replace")):
            place = place._replace(line=line)
            reason = (
                "that line seems to hold a password. Remove it, or add the file under [[files]]"
            )
        else:
            unix = content.removeprefix(BOM_UTF8).replace(b"\r\n", b"\n")
            if unix != content:
                self._draft.changed(place, path.name, "saved as Unix text, so that it can run")
            return unix
        self._draft.dropped(place, path.name, reason)
        return None

    def _report_copy(self, path: Path, target: str, content: bytes, home: str) -> None:
        place = Place(self._folder.name(path))
        self._draft.add_outcome(
            "Copied", place, target, f"to {FILES_FOLDER}, for these paths in nodes"
        )
        text = re.sub(r"(?m)^[ \t]*(#|--).*", "", content.decode("utf-8", "replace"))
        # By its path, or as in "$(dirname "$0")/common.sh" and require "limits".
        beside = set(re.findall(r"[)}\"\w]/([\w.-]+)", re.sub(r"(?<![)}\"\w])/[\w./-]+", "", text)))
        beside |= {f"{each}.lua" for each in re.findall(r"require\W+(\w+)", text)}
        beside |= set(re.findall(r"(?m)^[ \t]*(?:\.|source)[ \t]+(?:\./)?([\w.-]+)[ \t]*$", text))
        for name in sorted(beside - {".", ".."}):
            if os.path.exists(path.parent / name):
                self._copy_all(path.parent / name, posixpath.join(home, name))
        for named in sorted(set(map(posixpath.normpath, re.findall(_ABSOLUTE_PATH, text)))):
            if _CONFIGURATION_PATH.match(named):
                for found in self._folder.matches(glob.escape(named)).values():
                    self._copy_all(found, named)

    def _copy_all(self, path: Path, target: str) -> None:
        if _NEVER.search(target) or path in (self._folder.root, self._folder.slurm_conf.parent):
            return
        if path.is_dir() and not path.is_symlink():
            for child in sorted(path.iterdir()):
                if not child.name.startswith("."):
                    self._copy_all(child, f"{target}/{child.name}")
        else:
            self.copy(path, target)
