"""All of slxc's guest code but pyxis."""

import sys
from argparse import Namespace
from pathlib import Path

from slxc.guest.building import upstream
from slxc.guest.building.bytecode import add_library
from slxc.guest.building.gpu_driver import add_gpu_driver
from slxc.guest.building.shim import GUEST, LIBRARY, compile_ours, starter_of
from slxc.guest.building.stage import Stage
from slxc.guest.enroot.install import enroot_files
from slxc.guest.spank import SpankError
from slxc.guest.toolkit.install import toolkit_files

_THREADS = ("-pthread", "-ldl")


def build(stage: Stage, choices: Namespace) -> None:
    left_out = ("pyxis", "building", "root_package.py")
    add_library(stage, [each for each in GUEST.iterdir() if each.name not in left_out])
    if not choices.for_package:
        stage.write(toolkit_files())
        for source in ("commands/job_events.c", "spank/patience.c"):
            name = (GUEST / source).stem.replace("_", "-")
            compile_ours(GUEST / source, stage.place(LIBRARY / f"{name}.so"), {}, _THREADS)
        _add_crash_handler(stage, choices)
        add_gpu_driver(stage)
    if choices.enroot:
        stage.write(enroot_files())
    if choices.upstream:
        upstream.add_enroot(stage, choices.upstream)


def _add_crash_handler(stage: Stage, choices: Namespace) -> None:
    # Not beside the guest code, which a build covers with its own.
    library = choices.libraries / "slxc/crashes.so"
    texts = {
        "OWN_PATH": str(library),
        "PYTHON_PROGRAM": sys.executable,
        "RECORDER": starter_of("slxc.guest.crashes.recording"),
        "ASAN_RUNTIME": _address_sanitizer() if "address" in choices.sanitize else "",
    }
    # With the unwinder inside, and all symbols bound, a crash has nothing left to load.
    options = [*_THREADS, "-static-libgcc", "-Wl,-z,now,-z,nodelete"]
    compile_ours(GUEST / "crashes/handler.c", stage.place(library), texts, options)
    if choices.sanitize:
        stage.write({"/etc/ld.so.preload": f"{library}\n"})


def _address_sanitizer() -> str:
    folders = ("lib/*", "lib64")
    found = sorted(str(f) for each in folders for f in Path("/usr").glob(f"{each}/libasan.so.?"))
    if not found:
        raise SpankError('the image lacks AddressSanitizer. Add "libasan" to `packages`')
    return found[-1]
