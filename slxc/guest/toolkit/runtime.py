"""Stands between a node's Docker and runc, and adds GPUs to a container's description.

`docker run --gpus` adds a hook, which would have to widen the device cgroup after the fact. On
cgroup v2 that means rewriting runc's BPF program, so we take the hook out and tell runc instead.
"""

import json
import os
import sys
from itertools import pairwise
from pathlib import Path
from typing import Any

from slxc.guest.gpu import GpuError, wants_driver
from slxc.guest.gpu.request import Grant, options_for

HOOK = "nvidia-container-runtime-hook"


def main(*, needs_hook: bool) -> None:
    """Without `needs_hook` this is `--runtime=nvidia`, for which the variable is enough."""
    arguments = sys.argv[1:]
    values = dict(pairwise(arguments))
    if "create" in arguments and "--bundle" in values:
        file = Path(values["--bundle"], "config.json")
        container = json.loads(file.read_bytes())
        try:
            add_gpus(container, file.parent, needs_hook=needs_hook)
        except GpuError as error:
            message = f"nvidia-container-cli: {error}"
            # The engine shows the last error of runc's log.
            with open(values.get("--log", os.devnull), "a", encoding="utf-8") as log:
                print(json.dumps({"level": "error", "msg": message}), file=log)
            sys.exit(message)
        file.write_text(json.dumps(container), encoding="utf-8")
    os.execvp("runc", ["runc", *arguments])


def refuse_as_hook() -> str:
    return f"{HOOK} is simulated by slxc, and needs Docker's default runtime. Remove --runtime."


def add_gpus(container: dict[str, Any], bundle: Path, *, needs_hook: bool) -> None:
    hooks = container.setdefault("hooks", {})
    before = hooks.get("prestart", [])
    hooks["prestart"] = [hook for hook in before if Path(hook["path"]).name != HOOK]
    variables = dict(entry.partition("=")[::2] for entry in container["process"].get("env", []))
    if (needs_hook and hooks["prestart"] == before) or not wants_driver(variables):
        return

    options = options_for(variables, "utility,compute")
    grant = Grant(options)
    rules = container["linux"].setdefault("resources", {}).setdefault("devices", [])
    for number in (os.stat(device).st_rdev for device in grant.devices):
        numbers = {"major": os.major(number), "minor": os.minor(number)}
        rules.append({"allow": True, "type": "c", "access": "rw", **numbers})

    # The hook runs in the container's cgroup, where indexes would mean other GPUs.
    options = [each for each in options if not each.startswith("--device=")]
    options += [f"--device={gpu.uuid}" for gpu in grant.gpus]
    root = str(bundle / container["root"]["path"])
    command = ["/usr/bin/nvidia-container-cli", "configure", "--no-cgroups", *options, root]
    hooks.setdefault("createContainer", []).append({"path": command[0], "args": command})
