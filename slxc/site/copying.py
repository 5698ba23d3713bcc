"""Copies a site's scripts, and the files that those name, to their own paths in nodes."""

import glob
import os
import posixpath
import re
from codecs import BOM_UTF8
from collections import deque
from pathlib import Path

from slxc.site import references
from slxc.site.draft import FILES_FOLDER, Copy, Draft, Place
from slxc.site.folder import MAX_FILE_SIZE, SLURM_FOLDER, SiteFolder, read_bytes
from slxc.site.secrets import is_secret_file, line_with_secret
from slxc.site.syntax import Setting
from slxc.spec.values import check_node_path

MAX_FILES = 500
_CONFIGURATION_PATH = re.compile(r"/etc/enroot/|(?!/(var|run|tmp|sys|proc|dev)/).*slurm.*/")
_MERGED_FOLDERS = (SLURM_FOLDER, "/etc/enroot")
# slxc writes these, or a node would trip over the site's.
_NEVER = re.compile(
    r"/(slurm|gres|cgroup|plugstack|enroot|topology|acct_gather|job_container|mpi|oci)\.conf"
    r"(\.d)?$|/(job_submit|cli_filter)\.lua$"
)
_Homes = tuple[tuple[Path, str], ...]
"""The folders that a relative path may start from, in the site's copy and in nodes."""


class Copier:
    def __init__(self, folder: SiteFolder, draft: Draft) -> None:
        self._folder, self._draft = folder, draft
        self._visited: set[str] = set()
        self._waiting: deque[tuple[Path, str, _Homes]] = deque()
        self.submit_scripts: dict[str, str] = {}
        """The text of job_submit.lua and of the Lua files that it loads, by their names."""
        self._is_for_submit = False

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
                self._is_for_submit = kind == "job_submit"
                self._follow(path, f"{SLURM_FOLDER}/{path.name}", content, ())
                self._copy_waiting()
                self._is_for_submit = False
                return True
        return False

    def copy(self, path: Path, target: str, must_run: bool = False) -> bool:
        """With the files that it names."""
        is_copied = self._copy(path, target, (), must_run)
        self._copy_waiting()
        return is_copied

    def copy_named_paths(self, text: str) -> None:
        self._find_absolute(text)
        self._copy_waiting()

    def generate(self, target: str, text: str, *, is_program: bool = True) -> None:
        self._draft.files[target.lstrip("/")] = Copy(text.encode(), is_program)
        self._list(target)

    def report_copy(self, place: Place, target: str) -> None:
        reason = f"to {FILES_FOLDER}, for these paths in nodes"
        self._draft.add_outcome("Copied", place, target, reason)

    def _copy(self, path: Path, target: str, homes: _Homes, must_run: bool = False) -> bool:
        self._folder.mark_used(path)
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
            self._follow(path, target, content, homes)
        return True

    def _list(self, target: str) -> None:
        whole = next((each for each in _MERGED_FOLDERS if target.startswith(f"{each}/")), target)
        entry = {"source": f"{FILES_FOLDER}{whole}", "target": whole}
        if entry not in self._draft.table.get("files", []):
            self._draft.append("files", entry)

    def _content(self, path: Path) -> bytes | None:
        place, real = Place(self._folder.name(path)), self._folder.followed(path)
        self._folder.mark_used(path)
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

    def _follow(self, path: Path, target: str, content: bytes, homes: _Homes) -> None:
        """A helper's relative paths may also start where those of the script that ran it do."""
        self.report_copy(Place(self._folder.name(path)), target)
        if self._is_for_submit and path.suffix == ".lua":
            self.submit_scripts[self._folder.name(path)] = content.decode("utf-8", "replace")
        text = references.without_comments(content)
        homes = tuple(dict.fromkeys([(path.parent, posixpath.dirname(target)), *homes]))
        for folder, home in homes:
            names = references.relative_paths(text, folder)
            beside = (
                each for each in references.absolute_paths(text) if each.startswith(f"{home}/")
            )
            for name in [*names, *(posixpath.relpath(each, home) for each in beside)]:
                found = Path(os.path.normpath(folder / name))
                if found.is_relative_to(self._folder.root) and os.path.lexists(found):
                    self._waiting.append((found, posixpath.normpath(f"{home}/{name}"), homes))
        self._find_absolute(text)

    def _find_absolute(self, text: str) -> None:
        for named in filter(_CONFIGURATION_PATH.match, references.absolute_paths(text)):
            for found in self._folder.matches(glob.escape(named)).values():
                self._waiting.append((found, named, ()))

    def _copy_waiting(self) -> None:
        while self._waiting:
            path, target, homes = self._waiting.popleft()
            if _NEVER.search(target) or self._folder.slurm_conf.is_relative_to(path):
                continue
            if path.is_dir() and not path.is_symlink() and self._folder.followed(path):
                for child in sorted(path.iterdir()):
                    if not child.name.startswith((".", "__pycache__")):
                        self._waiting.append((child, f"{target}/{child.name}", homes))
            else:
                self._copy(path, target, homes)
