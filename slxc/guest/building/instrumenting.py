"""Builds a plugin in C with line numbers, sanitizers or coverage, whatever its Makefile says."""

import os
import shlex
import shutil
import subprocess
from argparse import Namespace
from pathlib import Path

from slxc.guest.building.shim import LIBRARY
from slxc.guest.building.stage import Stage

_COMPILERS = ("cc", "gcc", "c++", "g++")
# spank/proxy.c calls it. libgcov's own functions are hidden.
_WRITER = """
void __gcov_dump(void), __gcov_reset(void);
__attribute__((weak)) void slxc_write_coverage(void) { __gcov_dump(); __gcov_reset(); }
"""


def instrumented_compilers(choices: Namespace) -> dict[str, str]:
    """The variables that put a script before each compiler."""
    (folder := LIBRARY / "compilers").mkdir()
    flags, for_libraries = ["-g"], ""
    if choices.sanitize:
        flags += [f"-fsanitize={','.join(choices.sanitize)}", "-fno-omit-frame-pointer"]
    if choices.coverage:
        flags += ["--coverage", "-O0", "-U_FORTIFY_SOURCE", "-fprofile-update=atomic"]
        compile = ["cc", "-c", "-fPIC", "-xc", "-", "-o", writer := str(folder / "writer.o")]
        subprocess.run(compile, input=_WRITER, text=True, check=True)
        for_libraries = f'case " $* " in *" -shared "*) set -- {writer} "$@" ;; esac\n'
    for name in _COMPILERS:
        if real := shutil.which(name):
            script = f'#!/bin/sh\n{for_libraries}exec {real} "$@" {shlex.join(flags)}\n'
            (folder / name).write_text(script, "utf-8")
            (folder / name).chmod(0o755)
    return {"PATH": f"{folder}:{os.environ['PATH']}", "ASAN_OPTIONS": "detect_leaks=0"}


def add_coverage_files(stage: Stage, folder: Path) -> None:
    """Processes of any user add their counts."""
    for notes in folder.rglob("*.gcno"):
        stage.copy(notes)
        (counts := stage.place(notes.with_suffix(".gcda"))).touch()
        counts.chmod(0o666)
