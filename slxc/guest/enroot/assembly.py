"""A container while it is being put together, as hooks see it."""

import os

from slxc.guest.enroot import environment, files, fstab, linux, programs
from slxc.guest.enroot.mounting import mount_all
from slxc.guest.enroot.settings import Settings, account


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
        return files.resolve(self.root, inside)

    def read(self, inside: str) -> str:
        return files.read(self.path(inside))

    def write(self, inside: str, text: str) -> None:
        path = self.path(inside)
        if files.read(path) != text:
            os.makedirs(os.path.dirname(path), 0o755, exist_ok=True)
            # A full disk must not cost a named container its /etc/passwd.
            files.write(f"{path}+", text)
            if os.path.exists(path):
                os.chmod(f"{path}+", os.stat(path).st_mode)
            os.rename(f"{path}+", path)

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
