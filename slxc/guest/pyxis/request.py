"""What one step asks for on this node, from its options, the site's defaults and Slurm's facts."""

import os

from slxc.guest.enroot import programs
from slxc.guest.pyxis import VERSION
from slxc.guest.pyxis.config import Config
from slxc.guest.pyxis.mounts import script_mount
from slxc.guest.pyxis.options import Options
from slxc.guest.spank import Spank

_BATCH_STEP = 0xFFFFFFFB
_WITHHELD = {
    # They steer which programs and libraries are loaded.
    *("PATH", "LD_LIBRARY_PATH", "LD_PRELOAD"),
    # They are one task's, and the container is every local task's.
    *("SLURM_PROCID", "SLURM_LOCALID", "SLURM_TASK_PID", "PMIX_RANK", "PMI_FD", "PMI_RANK"),
    # They are the site's to choose.
    *(f"ENROOT_{name}_PATH" for name in ("LIBRARY", "SYSCONF", "RUNTIME", "CACHE", "DATA", "TEMP")),
    *("ENROOT_ZSTD_OPTIONS", "ENROOT_TRANSFER_RETRIES", "ENROOT_CONNECT_TIMEOUT"),
    *("ENROOT_MAX_CONNECTIONS", "ENROOT_ALLOW_HTTP", "ENROOT_CACHE_LIMIT"),
}
_SETTINGS = {"remap-root": "REMAP_ROOT", "mount-home": "MOUNT_HOME", "writable": "ROOTFS_WRITABLE"}


class Request:
    def __init__(
        self, spank: Spank, options: Options, config: Config, carried: dict[str, str]
    ) -> None:
        self.options, self.config = options, config
        self._carried = carried
        self.uid, self.gid, self.groups = spank.uid, spank.gid, spank.groups
        self.step = f"{spank.job_id}.{spank.step_id}"
        self.is_batch = spank.step_id == _BATCH_STEP
        self.is_single_task = self.is_batch or spank.total_task_count == 1

        prefix = f"pyxis_{spank.job_id}_" if config.container_scope == "job" else "pyxis_"
        self.name = prefix + (options.name or self.step)
        self.is_first_node, node = spank.node_id == 0, os.uname().nodename
        self.unnamed_origin = f"the image of a step on {node}"
        """By this an unnamed container is known, since only this node's can be left by a crash."""
        self.unnamed_names = [self.name, f"{self.name}.{node}"]
        """The second is for when a user or another node has the first."""
        self.mounts = options.mounts + ([script_mount(spank.argv[0])] if self.is_batch else [])
        self.runs_entrypoint = options.switches.get("entrypoint", config.execute_entrypoint)
        # Taken now: a task's process has the job's PATH by the time it starts the container.
        self._daemon_path = os.environ.get("PATH") or programs.DEFAULT_PATH

    @property
    def uri(self) -> str:
        """Empty if the image is a file."""
        image = self.options.image
        if not image or image.startswith(("/", ".")):
            return ""
        has_scheme = image.startswith(("docker://", "dockerd://", "podman://"))
        return image if has_scheme else f"docker://{image}"

    @property
    def uses_importer(self) -> bool:
        return bool(self.uri and self.config.importer)

    @property
    def is_disposable(self) -> bool:
        """Nothing needs the container's files after the step."""
        return not (self.options.name or self.options.save)

    def runtime_environ(self, job_environ: dict[str, str]) -> dict[str, str]:
        """The environment of the runtime and the importer."""
        given = self._carried | job_environ
        environ = {name: value for name, value in given.items() if name not in _WITHHELD}
        if self.config.remap_root is not None:
            environ.setdefault("ENROOT_REMAP_ROOT", "y" if self.config.remap_root else "n")
        for switch, setting in _SETTINGS.items():
            if switch in self.options.switches:
                environ[f"ENROOT_{setting}"] = "y" if self.options.switches[switch] else "n"
        for namespace in self.options.unshare:
            environ[f"ENROOT_UNSHARE_{namespace.upper()}"] = "y"
        return environ | {
            "PATH": self._daemon_path,
            "SLURM_JOB_UID": str(self.uid),
            "SLURM_JOB_GID": str(self.gid),
            "PYXIS_RUNTIME_PATH": self.config.runtime_path,
            "PYXIS_VERSION": VERSION,
        }
