#!/usr/bin/env python3
"""Runs the commands of the README's picture, and draws what they print as docs/terminal.svg."""

import os
import re
import subprocess
import tempfile
from pathlib import Path

from rich.console import Console
from rich.text import Text

COMMANDS = [
    "slxc up",
    "slxc exec -- srun -N2 --gpus-per-node=1 nvidia-smi --query-gpu=name --format=csv,noheader",
    "slxc exec -- srun --container-image=registry.test#debian grep PRETTY /etc/os-release",
    "slxc up --nodes 8",
    "slxc fault kill cn[7-8]",
    "sleep 30; slxc status",
    "slxc down",
]


def main() -> None:
    console = Console(record=True, width=100, force_terminal=True)
    env = os.environ | {"SLXC_OFFLINE": "1", "SLXC_CLUSTER": "demo"}
    with tempfile.TemporaryDirectory() as folder:
        for command in COMMANDS:
            done = subprocess.run(
                ["sh", "-c", command], cwd=folder, env=env, stdout=subprocess.PIPE, check=True
            )
            console.print(Text.assemble(("$ ", "green"), (command, "bold")))
            console.print(Text(done.stdout.decode().rstrip()))
    # rich would have the reader fetch a font.
    picture = re.sub(
        r"@font-face \{.*?\}\s*", "", console.export_svg(title="slxc"), flags=re.DOTALL
    )
    (Path(__file__).parents[1] / "docs/terminal.svg").write_text(picture, encoding="utf-8")


if __name__ == "__main__":
    main()
