"""plugstack.conf becomes [pyxis.conf], and enroot's folder [enroot.conf] and files."""

import posixpath
import re
from pathlib import Path

from slxc.site.copying import Copier
from slxc.site.draft import Draft, Place
from slxc.site.folder import SiteFolder, read_lines
from slxc.site.secrets import line_with_secret
from slxc.site.syntax import Reader, Setting
from slxc.spec.tables import PyxisConf

_OWN_PATHS = "nodes lack the site's disks, and slxc's prolog makes its own folders"
# slxc turns these on, and enroot does not.
_OFF_BY_DEFAULT = ("ENROOT_ROOTFS_WRITABLE", "ENROOT_RESTRICT_DEV")
# As in bash, a comment starts with a word, and not within quotes.
_BEFORE_COMMENT = re.compile(r"""(?:\\.|'[^']*'|"(?:\\.|[^"\\])*+"|(?<=\S)#|[^#])*+""")
_STOCK_FILES = re.compile(
    r"(10-(aptfix|cgroups|devices|home|localtime|shadow)|50-slurm-(pmi|pytorch)|98-nvidia"
    r"|99-mellanox)\.sh|10-system\.fstab|20-config\.fstab|10-terminal\.env"
)


def add_plugstack(path: Path, reader: Reader, copier: Copier, draft: Draft) -> None:
    missing: list[Place] = []
    for place, line in reader.lines(path, missing=missing):
        need, *words = line.split()
        if need.lower() not in ("required", "optional") or not words:
            raise place.error("it is not `required PLUGIN`, `optional PLUGIN` or `include FILES`")
        plugin = posixpath.basename(words[0])
        if "pyxis" not in plugin:
            draft.dropped(place, plugin, "it was built for the site. Add its source to [[plugins]]")
            continue
        draft.changed(place, plugin, "slxc's own pyxis takes its place and its arguments")
        for word in words[1:]:
            key, _, value = word.partition("=")
            _add_pyxis_argument(Setting(key, value, place), copier, draft)
    for place in missing:
        draft.dropped(place, f"include at line {place.line}", "its file is not in the folder")


def _add_pyxis_argument(setting: Setting, copier: Copier, draft: Draft) -> None:
    conf, (key, value, place) = draft.section("pyxis", "conf"), setting
    if key == "runtime_path":
        draft.dropped(place, key, _OWN_PATHS)
    elif key == "importer":
        if program := copier.programs(setting):
            conf[key] = program
    elif key in PyxisConf.model_fields:
        conf[key] = value if key == "container_scope" else setting.is_on
        place.check(PyxisConf, conf)
    else:
        draft.dropped(place, key, "pyxis has no such argument")


def add_enroot(folder: SiteFolder, copier: Copier, draft: Draft) -> None:
    main = folder.file("/etc/enroot/enroot.conf")
    more = folder.matches("/etc/enroot/enroot.conf.d/*.conf").values()
    paths = [main] if main else []
    paths += [folder.require(each, Place(folder.name(each))) for each in more]
    conf = draft.section("enroot", "conf")
    for path in paths:
        for place, line in read_lines(path, folder.name(path)):
            if line.strip() and not line.strip().startswith("#"):
                _add_enroot_setting(line.strip(), place, draft)
    for key in _OFF_BY_DEFAULT if main else ():
        conf.setdefault(key, False)

    for pattern in ("hooks.d/*.sh", "mounts.d/*.fstab", "environ.d/*.env"):
        for target, path in folder.matches(f"/etc/enroot/{pattern}").items():
            place = Place(folder.name(path))
            if _STOCK_FILES.fullmatch(path.name):
                folder.mark_used(path)
                draft.dropped(place, path.name, "slxc's enroot has its own file of that name")
            elif copier.copy(path, target) and path.suffix == ".fstab":
                reason = "nodes must have what it mounts. Add that under [[mounts]] or [[files]]"
                draft.add_outcome("Left to you", place, path.name, reason)


def _add_enroot_setting(line: str, place: Place, draft: Draft) -> None:
    if not (found := re.fullmatch(r"(\w+)(?:[\s=]+(.*))?", line, re.ASCII)):
        raise place.error("it is not of the form KEY VALUE", "Start a comment with #.")
    key, value = found[1], _BEFORE_COMMENT.findall(found[2] or "")[0].rstrip()
    if line_with_secret(f"{key}={value}"):
        draft.dropped(place, key, "keys and passwords are never copied")
    elif re.fullmatch(r"ENROOT_[A-Z]+_PATH", key):
        draft.dropped(place, key, _OWN_PATHS)
    elif key.lower().endswith("_proxy") or key.startswith("SSL_CERT_"):
        draft.dropped(place, key, "nodes are not on the site's network")
    elif key == "ENROOT_GZIP_PROGRAM":
        draft.dropped(place, key, "nodes have only gzip")
    elif not re.fullmatch(r"ENROOT_[A-Z_]+|(NVIDIA|MELLANOX)_\w+", key):
        draft.dropped(place, key, "enroot has no such key")
    elif value:
        draft.section("enroot", "conf").setdefault(key, Setting(key, value, place).checked("text"))
