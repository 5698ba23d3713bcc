"""The files that slxc gives a node: finding what a user has changed, and installing new ones."""

import json
import os
from contextlib import suppress

from slxc.guest.agent import daemons, last_good
from slxc.guest.agent.installed import content_of, record_as_installed
from slxc.guest.agent.layout import LAYOUT, script
from slxc.guest.agent.mounts import without_host_folders
from slxc.guest.agent.node import lock_updates, set_fingerprint
from slxc.guest.agent.system import attempt, read, received, run, write

Manifest = dict[str, str]
"""Each path with its mode, a blank, and its content as `content_of` gives it."""
_UNPACK = ("tar", "-xC", "/", "--numeric-owner", "--keep-directory-symlink", "--touch")


class UsersFiles:
    """Tells the files that hold something which no spec can bring back."""

    def __init__(self, wanted: Manifest, volumes: list[str]) -> None:
        self.present: Manifest = json.loads(read(LAYOUT["manifest"]) or "{}")
        self.attempted = json.loads(read(LAYOUT["attempted_manifest"]) or "null") or self.present
        self._known, self._volumes = [self.present, self.attempted, wanted], volumes
        self._installed = set(read(LAYOUT["installed"]).splitlines())
        # A node that was stopped during its first start has had no user.
        is_born = os.path.exists(LAYOUT["born"])
        self._born = os.stat(LAYOUT["born"]).st_mtime_ns if is_born else float("inf")

    def is_on_volume(self, path: str) -> bool:
        return path.startswith(tuple(f"{each}/" for each in self._volumes))

    def own(self, path: str) -> bool:
        if not (content := content_of(path)) or f"{content}  {path}" in self._installed:
            return False
        given = [each[path].partition(" ")[2] for each in self._known if path in each]
        if content in given or ("folder" in given and os.path.isdir(path)):
            return False
        is_the_images = not self.is_on_volume(path) and os.lstat(path).st_ctime_ns <= self._born
        return path in self.present or not is_the_images

    def edits(self) -> list[str]:
        """Among the files that would change."""
        paths = sorted({path for each in self._known for path in each})
        changing = (path for path in paths if len({each.get(path) for each in self._known}) > 1)
        return list(filter(self.own, changing))


def examine(
    wanted: Manifest, volumes: list[str], ignored: list[str] | None, data: list[str]
) -> dict[str, object]:
    """Which of the files that `wanted` would change hold something of a user's.

    With `ignored`, also which others do that are on no volume and match none of those patterns.
    """
    users, others = UsersFiles(wanted, volumes), []
    with without_host_folders():
        if ignored is not None:
            # A node with no data volume hands its data over. In one that has, a folder is left.
            has_volume = os.path.ismount(LAYOUT["data_volume"])
            kept = [path for path in data if os.path.islink(path) or not has_volume]
            others = [*changed_since_birth([*ignored, *kept]), *users.present]
        return {
            "manifest": users.present,
            "attempted": users.attempted,
            "edited": users.edits(),
            "written": sorted({p for p in others if not users.is_on_volume(p) and users.own(p)}),
        }


def changed_since_birth(ignored: list[str]) -> list[str]:
    pruned = [word for pattern in ignored for word in ("-path", pattern, "-prune", "-o")]
    is_new = ["-cnewer", LAYOUT["born"]]
    return attempt("find", "/", "-xdev", *pruned, *is_new, "-print0").stdout.split("\0")[:-1]


def update(
    size: int,
    manifest: Manifest,
    volumes: list[str],
    changing: list[str],
    given_up: list[str],
    to_stop: list[str],
    removed: list[str],
    restored: list[str],
    in_homes: list[str],
    writing_scripts: list[str],
    other_scripts: list[str],
    fingerprints: dict[str, str],
) -> None:
    """Unpacks the request's archive. The fingerprints are last, to vouch for the rest.

    An edit that is not among those `given_up` was not asked about, and is moved aside.
    """
    lock_updates()
    archive = received(size)
    own = [f"{LAYOUT['fingerprints']}/{name}" for name in fingerprints]
    own += [LAYOUT["manifest"], LAYOUT["attempted_manifest"]]
    with without_host_folders():
        last_good.keep([*changing, *own], [*writing_scripts, *other_scripts])
    set_fingerprint("configuration", "changing")
    users = UsersFiles(manifest, volumes)
    os.close(os.open(LAYOUT["attempted_manifest"], os.O_CREAT, 0o600))
    write(LAYOUT["attempted_manifest"], json.dumps(manifest, sort_keys=True))
    daemons.stop(to_stop, 10)
    with without_host_folders():
        for path in set(users.edits()).difference(given_up):
            run("mv", "--backup=numbered", "-T", path, f"{path}.before-slxc")
        for path in sorted(removed, reverse=True):
            _remove(path, is_folder=users.present.get(path, "").endswith(" folder"))
        run(*_UNPACK, stdin=archive)
        record_as_installed(restored)
        for name in writing_scripts:
            run(script(name))
        for path in in_homes:
            _give_to_owner_of_home(path)
    for name in other_scripts:
        run(script(name))
    os.rename(LAYOUT["attempted_manifest"], LAYOUT["manifest"])
    for name, text in fingerprints.items():
        set_fingerprint(name, text)


def _remove(path: str, *, is_folder: bool) -> None:
    """A folder that holds a user's files stays, and so does a link that stands in for one."""
    if content_of(path) and not (is_folder and os.path.isdir(path)):
        os.unlink(path)
    else:
        with suppress(OSError):
            os.rmdir(path)


def _give_to_owner_of_home(path: str) -> None:
    home = "/".join(path.split("/")[:3])
    owner = os.stat(home)
    while path != home:
        if os.lstat(path).st_uid == 0:
            os.lchown(path, owner.st_uid, owner.st_gid)
        path = os.path.dirname(path)


def hand_over(to_stop: list[str], replacing: list[str], merging: list[str]) -> None:
    """Packs folders for the node that replaces this one, unless they are on the data volume."""
    daemons.stop(to_stop, 30)
    # An earlier slxc left the database of Slurm 26.05 where Debian 14 puts it.
    if os.path.isdir("/var/lib/mariadb/slurm_acct_db"):
        run("cp", "-a", "/var/lib/mariadb/.", "/var/lib/mysql/")
    # When it is unpacked, a folder takes the place of the new node's, and a file joins that's.
    paths = [each for each in replacing if os.path.isdir(each) and not os.path.islink(each)]
    for folder in (each for each in merging if not os.path.islink(each)):
        paths += [f"{root}/{name}" for root, _, names in os.walk(folder) for name in names]
    if paths:
        listing, new = f"{LAYOUT['runtime']}/hand-over", f"{LAYOUT['hand_over']}.new"
        write(listing, "".join(f"{path[1:]}\0" for path in paths))
        os.umask(0o077)
        run("tar", "-cf", new, "-C", "/", "--null", f"--files-from={listing}")
        os.rename(new, LAYOUT["hand_over"])
