"""The stock hook that gives a container the GPUs and the driver that it asks for."""

import os

from slxc.guest.enroot import EnrootError, files, programs
from slxc.guest.enroot.assembly import Assembly
from slxc.guest.gpu import TOOLKIT_MARK, GpuError, wants_driver

_PROGRAM = "nvidia-container-cli"
_WAY_AROUND = "To run the image without GPUs, set NVIDIA_VISIBLE_DEVICES=void."


def add_gpus(container: Assembly) -> None:
    variables = dict(container.variables) | container.caller
    if not wants_driver(variables):
        return
    from slxc.guest.enroot.gpu_mounts import mount_grant
    from slxc.guest.gpu.request import Grant, options_for

    program = _find(_PROGRAM, container)
    if not program:
        raise EnrootError(
            f"Command not found: {_PROGRAM}\n"
            f"NVIDIA_VISIBLE_DEVICES asks for GPUs, and {os.uname().nodename} lacks NVIDIA's "
            f"container toolkit. Install libnvidia-container-tools there.\n{_WAY_AROUND}"
        )
    try:
        options = options_for(variables, "utility")
    except GpuError as error:
        raise EnrootError(str(error)) from None
    if "--compute" in options:
        for path in ("/dev/gdrdrv", "/dev/nvidia-caps-imex-channels"):
            container.mount(path, path, "x-create=auto,bind,ro,nosuid,noexec,private,nofail,silent")

    with open(program, "rb") as file:
        is_ours = TOOLKIT_MARK.encode() in file.read(256)
    if not is_ours:
        _run(program, options, container, is_debugged="NVIDIA_DEBUG_LOG" in variables)
        return
    try:
        mount_grant(container.root, Grant(options))
    except GpuError as error:
        raise EnrootError(f"{_PROGRAM}: {error}\n{_WAY_AROUND}") from None


def allow_mig_config(container: Assembly) -> None:
    """A container with whole GPUs in MIG mode may divide them itself."""
    variables = dict(container.variables) | container.caller
    devices = variables.get("NVIDIA_VISIBLE_DEVICES", "")
    if not wants_driver(variables) or devices == "none" or "MIG-" in devices or ":" in devices:
        return
    query = ["nvidia-smi", "--query-gpu=mig.mode.current", "--format=csv,noheader"]
    query += [] if devices == "all" else [f"--id={devices}"]
    if "Enabled" in programs.run(query, container.caller):
        container.variables.append(("NVIDIA_MIG_CONFIG_DEVICES", "all"))


def _run(program: str, options: list[str], container: Assembly, *, is_debugged: bool) -> None:
    if "nvidia_uvm " not in files.read("/proc/modules"):
        os.write(2, b"[WARN] Kernel module nvidia_uvm is not loaded, so CUDA may not start.\n")
    ldconfig = _find("ldconfig.real", container) or _find("ldconfig", container)
    command = [program, "--user", *(["--debug=/dev/stderr"] if is_debugged else []), "configure"]
    command += ["--no-cgroups", f"--ldconfig=@{ldconfig}", *options, container.root]
    if status := container.run_hook(command):
        raise EnrootError(f"{_PROGRAM} exited with return code {status}\n{_WAY_AROUND}")


def _find(program: str, container: Assembly) -> str | None:
    path = container.caller.get("PATH") or programs.DEFAULT_PATH
    in_image = f"{container.root}/usr/bin:{container.root}/usr/local/bin"
    try:
        return programs.find(program, {"PATH": f"{path}:/usr/sbin:/sbin:{in_image}"})
    except EnrootError:
        return None
