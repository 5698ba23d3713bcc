"""The simulated GPU driver: NVML, libcuda and nvidia-smi. All three run in any image."""

import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from slxc.guest.building.shim import GUEST, LIBRARY, compiled
from slxc.guest.building.stage import Stage

_SOURCES = GUEST / "gpu/simulated"
# Newer standards and fortified calls would name functions that an old glibc lacks.
_COMPILE = (
    *("cc", "-std=gnu11", "-O0", "-fPIC", "-Wall", "-Wno-format-truncation", "-U_FORTIFY_SOURCE"),
    *("-fno-stack-protector", "-Wl,--hash-style=both", "-s"),
)
# Without libc on the command line, they ask for no version of it, and use the program's own.
_AS_LIBRARY = ("-shared", "-nostdlib", "-Wl,-Bsymbolic")


def add_gpu_driver(stage: Stage) -> None:
    inputs = sorted(each for each in _SOURCES.rglob("*") if each.is_file())

    def build(path: Path, folder: str, options: tuple[str, ...]) -> None:
        sources = [*sorted(_SOURCES.glob("*.c")), *sorted(_SOURCES.glob(f"{folder}/*.c"))]
        compiled([*_COMPILE, *map(str, sources), *options], inputs, stage.place(path))

    products = [(LIBRARY.with_name("bin") / "nvidia-smi", "smi", _for_any_image())]
    for name, folder, prefix in [("libnvidia-ml", "nvml", "nvml"), ("libcuda", "cuda", "cu")]:
        options = (*_AS_LIBRARY, f"-Wl,-soname,{name}.so.1", _others(folder, prefix), "-lgcc")
        products.append((LIBRARY / f"{name}.so", folder, options))
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda each: build(*each), products))


def _for_any_image() -> tuple[str, ...]:
    """The RHEL family has no static libc, so its containers need a glibc as new as its own."""
    found = subprocess.check_output(["cc", "-print-file-name=libc.a"], text=True)
    return ("-static",) if found.startswith("/") else ()


def _others(folder: str, prefix: str) -> str:
    """A source that has every function of the real library. Those that are simulated win."""
    names = (_SOURCES / folder / "functions.txt").read_text("utf-8").partition("\n")[2].split()
    aliases = (f'int {prefix}{name}(void) __attribute__((weak, alias("fail")));' for name in names)
    lines = ["int unsupported(void);", "static int fail(void) { return unsupported(); }", *aliases]
    (source := LIBRARY / f"{folder}-others.c").write_text("\n".join(lines), "utf-8")
    return str(source)
