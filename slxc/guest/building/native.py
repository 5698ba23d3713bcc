"""Plugins in C."""

import os
import re
import shutil
import subprocess
from argparse import Namespace
from pathlib import Path

from slxc.guest.building.instrumenting import add_coverage_files, instrumented_compilers
from slxc.guest.building.shim import (
    C_SOURCES,
    LIBRARY,
    compile_ours,
    compiled,
    internal_headers,
    slurms_plugin_folder,
)
from slxc.guest.building.stage import Stage
from slxc.guest.spank import Plugin, SpankError

_PROGRAMS = ("slurmctld", "slurmd", "slurmstepd", "srun", "sbatch", "salloc")


def build(stage: Stage, choices: Namespace) -> None:
    source = Path(choices.source)
    folder = source if source.is_dir() else source.parent
    for file in folder.rglob("*.[ch]"):  # for the debugger
        stage.copy(file)
    _age_binaries(folder)
    variables = {} if choices.for_package else instrumented_compilers(choices)
    built = _run_build(source, folder, choices.build, choices.output, variables)
    if choices.coverage and not choices.for_package:
        add_coverage_files(stage, folder)
    symbols = subprocess.run(["nm", "-D", built], capture_output=True, text=True).stdout
    _warn_of_undefined(built, symbols)

    name = f"{choices.type}_{choices.name}.so"
    if choices.type != "spank":
        stage.copy(built, slurms_plugin_folder() / name)
        return
    callbacks = _spank_callbacks(choices.name, built, symbols)
    if choices.for_package:
        stage.copy(built, choices.libraries / name)
    else:
        stage.copy(built, real := choices.libraries / "traced" / name)
        _build_proxy(choices.name, callbacks, real, stage.place(choices.libraries / name))


def _age_binaries(folder: Path) -> None:
    """What was built on the host is then built again. A library with no source still links."""
    for path in filter(Path.is_file, folder.rglob("*")):
        with path.open("rb") as file:
            if file.read(4) in (b"\x7fELF", b"!<ar"):
                os.utime(path, (1, 1))


def _run_build(
    source: Path, folder: Path, command: str | None, output: str | None, variables: dict[str, str]
) -> Path:
    output = output or f"{source.stem}.so"
    default = "make" if source.is_dir() else 'cc -shared -fPIC -g -Og -Wall -o "$1" "$2"'
    done = subprocess.run(
        ["sh", "-ec", command or default, "build", output, source.name],
        cwd=folder,
        env={**os.environ, **variables, "CPATH": ":".join(internal_headers())},
        stdin=subprocess.DEVNULL,
    )
    if done.returncode != 0:
        alone = f". It had only {source.name} and .h files; for more, make their folder the source"
        hint = alone if command and source.is_file() else ""
        raise SpankError(f"the build ended with status {done.returncode}{hint}")
    if not (built := (folder / output).resolve()).is_file():
        found = ", ".join(str(each.relative_to(folder)) for each in sorted(folder.rglob("*.so")))
        raise SpankError(f"the build left no {output}, but {found or 'no library'}. Correct output")
    return built


def _warn_of_undefined(built: Path, symbols: str) -> None:
    """Slurm loads such a plugin, and the process ends when it first calls that function."""
    if not re.search(r"(?m) U (?!slurm_|spank_|__)\w+$", symbols):
        return
    loading = subprocess.run(["ldd", "-r", built], capture_output=True, text=True)
    undefined = set(re.findall(r"undefined symbol: (\w+)", loading.stdout + loading.stderr))
    of_slurm: list[str | Path] = [
        *filter(None, map(shutil.which, _PROGRAMS)),
        *slurms_plugin_folder().glob("lib*.so"),
    ]
    offered = subprocess.run(["nm", "-D", "--defined-only", *of_slurm], capture_output=True)
    if lacking := sorted(undefined.difference(re.findall(r"\w+", offered.stdout.decode()))):
        print(f"warning: nothing defines {', '.join(lacking)}. Link {built.name} with its library")


def _spank_callbacks(name: str, built: Path, listing: str) -> list[str]:
    # Only those that it defines. A linker script may give them a version.
    symbols = re.sub(r"(?m)^ .*|@.*", "", listing)
    found = re.findall(r" slurm_spank_(\w+)$", symbols, re.MULTILINE)
    names = symbols.split()
    if "plugin_name" not in names or not (found or "spank_plugin_version" in names):
        raise SpankError(
            f"{built.name} is not a SPANK plugin. Add SPANK_PLUGIN({name}, 1); "
            "or give it a type under [[plugins]]"
        )
    return [each for each in found if hasattr(Plugin, each)]


def _build_proxy(name: str, forwarded: list[str], installed: Path, proxy: Path) -> None:
    callbacks = " ".join(f"FORWARD({each})" for each in forwarded)
    # The linker records a library by the name that it gives itself, so link against a stand-in.
    stand_in = LIBRARY / "stand-in"
    empty = ["cc", "-shared", "-nostdlib", "-xassembler", os.devnull, f"-Wl,-soname,{installed}"]
    compiled([*empty, "-Wa,--noexecstack"], [], stand_in)
    options = [f"-DCALLBACKS={callbacks}", "-Wno-unused", "-Wl,--no-as-needed", str(stand_in)]
    compile_ours(C_SOURCES / "proxy.c", proxy, {"PLUGIN_NAME": name}, options)
