"""A container while it is being put together, as hooks see it."""

import errno
import os
import stat

from slxc.guest.enroot import environment, files, fstab, linux, programs
from slxc.guest.enroot.mounting import mount_all
from slxc.guest.enroot.settings import Settings, account

_SYSTEMS_OWN = dict.fromkeys(["/proc", "/sys", "/dev"], True)
_SYSTEMS_OWN |= dict.fromkeys(["/etc/hosts", "/etc/hostname", "/etc/resolv.conf"], False)


class OddImage:
    """Gives up on a block that meets a file for a folder, a folder for a file, or a loop of links.

    The stock hooks only add comforts, and Docker would start such an image.
    """

    def __enter__(self) -> None:
        pass

    def __exit__(self, _: object, error: BaseException | None, __: object) -> bool:
        odd = (errno.ENOTDIR, errno.EISDIR, errno.EEXIST, errno.ELOOP)
        return isinstance(error, OSError) and error.errno in odd


class Assembly:
    def __init__(self, root: str, settings: Settings, uid: int, gid: int) -> None:
        """The ids are the caller's on the host."""
        self.root, self.settings = root, settings
        self.caller = settings.environ
        self.user = account(uid)
        self.gid = gid
        self.variables: list[tuple[str, str]] = []
        self.hook_mounts = ""
        """fstab lines that hooks have asked for."""
        self._has_scratch = False
        scratch = settings["RUNTIME_PATH"]
        settings["ROOTFS"], settings["PID"] = root, str(os.getpid())
        settings["ENVIRON"], settings["MOUNTS"] = f"{scratch}/environment", f"{scratch}/fstab"

    def path(self, inside: str) -> str:
        return files.resolve(self.root, inside, may_climb=True)

    def has_file(self, inside: str) -> bool:
        with OddImage():
            return os.path.isfile(self.path(inside))
        return False

    def read(self, inside: str) -> str:
        with OddImage():
            return files.read_of_image(self.path(inside))
        return ""

    def write(self, inside: str, text: str, mode: int = 0o644) -> None:
        """`mode` is for a new file."""
        with OddImage():
            path = self.path(inside)
            if files.read_of_image(path) == text or os.path.isdir(path):
                return
            os.makedirs(os.path.dirname(path), 0o755, exist_ok=True)
            # A full disk must not cost a named container its /etc/passwd.
            new = f"{path}.enroot-new"
            if os.path.lexists(new):  # it may be a link out of the image
                programs.delete_tree(new, self.caller)
            with open(new, "xb") as file:
                file.write(os.fsencode(text))
            os.chmod(new, os.stat(path).st_mode if os.path.isfile(path) else mode)
            os.rename(new, path)

    def make_way_for_system(self) -> None:
        """As Docker does, remove what cannot be mounted over from the places that must be."""
        for inside, is_folder in _SYSTEMS_OWN.items():
            parent, name = os.path.split(inside)
            with OddImage():
                path = f"{self.path(parent)}/{name}"
                if os.path.lexists(path) and not self._can_mount_over(inside, is_folder):
                    programs.delete_tree(path, self.caller)

    def _can_mount_over(self, inside: str, is_folder: bool) -> bool:
        with OddImage():
            try:
                return stat.S_ISDIR(os.stat(self.path(inside)).st_mode) == is_folder
            except FileNotFoundError:
                return True
        return False

    def mount(self, source: str, target: str, options: str, type: str = "none") -> None:
        mount_all(self.root, [fstab.Mount(source, target, type, options)])

    def has(self, variable: str) -> bool:
        return any(name == variable for name, _ in self.variables)

    def scratch(self) -> str:
        """A private folder in memory. Programs that we run from now on share our capabilities."""
        if not self._has_scratch:
            linux.mount("tmpfs", self.settings["RUNTIME_PATH"], "tmpfs", data="mode=700")
            linux.share_capabilities()
            self._has_scratch = True
        return self.settings["RUNTIME_PATH"]

    def run_hook(self, command: list[str]) -> int:
        """Returns the program's exit status."""
        linux.share_capabilities()
        # bash is the parent, as under enroot: it runs a script with no #! line, and tools that
        # look at their parent's namespaces may, since it is dumpable.
        in_bash = ["bash", "-c", '"$0" "$@" >/dev/null; exit', *command]
        return programs.wait(programs.spawn(in_bash, self.caller, {}))

    def write_hook_files(self) -> None:
        """Prepare for a hook that is a program."""
        self.scratch()
        self.save_hook_files()

    def save_hook_files(self) -> None:
        files.write(self.settings["ENVIRON"], environment.lines(self.variables))
        files.write(self.settings["MOUNTS"], self.hook_mounts)

    def read_hook_files(self) -> None:
        lines = (line.partition("=") for line in files.read(self.settings["ENVIRON"]).split("\n"))
        self.variables = [(name, value) for name, equals, value in lines if equals]
        self.hook_mounts = files.read(self.settings["MOUNTS"])
