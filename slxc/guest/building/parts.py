"""The parts that are written in Python or Lua."""

import py_compile
import re
import subprocess
from argparse import Namespace
from collections.abc import Iterable
from hashlib import sha256
from importlib.util import cache_from_source
from pathlib import Path

from slxc.guest.building.option_table import write_option_table
from slxc.guest.building.shim import LIBRARY, build_shim, compile_ours
from slxc.guest.building.stage import Stage
from slxc.guest.spank import SpankError
from slxc.guest.spank.loading import JOB_SCRIPTS, job_scripts_of, plugin_class

_GUEST = LIBRARY / "slxc/guest"
_OF_EVERY_PLUGIN = ("__init__.py", "tracing.py", "spank")
_LUA_FUNCTIONS = {
    "job_submit": ("slurm_job_submit", "slurm_job_modify"),
    "cli_filter": ("slurm_cli_setup_defaults", "slurm_cli_pre_submit", "slurm_cli_post_submit"),
}


def build_guest(stage: Stage, choices: Namespace) -> None:
    """All but pyxis. Imported here, since the other parts are built at each save."""
    from slxc.guest.building import upstream
    from slxc.guest.enroot.install import enroot_files
    from slxc.guest.toolkit.install import toolkit_files

    left_out = ("pyxis", "building", "root_package.py")
    _add_library(stage, [each for each in _GUEST.iterdir() if each.name not in left_out])
    if not choices.for_package:
        stage.write(toolkit_files())
        library = stage.place(LIBRARY / "job-events.so")
        compile_ours(_GUEST / "commands/job_events.c", library, {}, ["-pthread"])
    if choices.enroot:
        stage.write(enroot_files())
    if choices.upstream:
        upstream.add_enroot(stage, choices.upstream)


def build_pyxis(stage: Stage, choices: Namespace) -> None:
    library = stage.place(choices.libraries / "spank_pyxis.so")
    if choices.upstream:
        from slxc.guest.building import upstream

        upstream.add_pyxis(choices.upstream, library)
        return
    _add_library(stage, [_GUEST / "pyxis"])
    module = "slxc.guest.pyxis.plugin"
    scripts = job_scripts_of(plugin := plugin_class(module))
    write_option_table(stage, "pyxis", plugin)
    exported = [each for each in scripts if each != "job_epilog" or choices.with_epilog]
    omitted = [each for each in JOB_SCRIPTS if each not in scripts]
    kept = _kept_by_slurmd(_GUEST / "pyxis/plugin.py")
    build_shim("pyxis", module, library, exported=exported, omitted=omitted, revision=kept)


def build_python_plugin(stage: Stage, choices: Namespace) -> None:
    source = Path(choices.source)
    try:
        exported = job_scripts_of(plugin := plugin_class(choices.source))
        write_option_table(stage, choices.name, plugin)
    except (Exception, SystemExit):
        if not choices.optional:
            raise
        exported = []  # each step shows the traceback, and runs without the plugin
    stage.copy(source)
    if choices.for_package:
        _add_library(stage, [_GUEST / name for name in _OF_EVERY_PLUGIN])
    build_shim(
        choices.name,
        choices.source,
        stage.place(choices.libraries / f"spank_{choices.name}.so"),
        exported=exported,
        omitted=[each for each in JOB_SCRIPTS if each not in exported],
        revision=_kept_by_slurmd(source),
    )


def build_lua_plugin(stage: Stage, choices: Namespace) -> None:
    """Slurm does not start, or accepts no job, with a script that it cannot load."""
    source, script = Path(choices.source), stage.place(f"/etc/slurm/{choices.type}.lua")
    script.write_bytes(text := source.read_bytes().removeprefix(b"\xef\xbb\xbf"))
    check = subprocess.run(["luac5.1", "-p", script.name], cwd=script.parent)
    if check.returncode != 0:
        raise SpankError(f"{source.name} is not valid Lua")
    words = set(re.findall(rb"\w+", text))
    missing = [each for each in _LUA_FUNCTIONS[choices.type] if each.encode() not in words]
    if missing and not words & {b"require", b"dofile", b"loadfile"}:
        raise SpankError(f"Slurm needs {source.name} to define {' and '.join(missing)}")


def _kept_by_slurmd(source: Path) -> str:
    """slurmd loads a plugin once. A changed shim gets it restarted, if it has work there."""
    text = source.read_bytes()
    has_work = any(word in text for word in (b'"slurmd"', b"'slurmd'", b"slurmd_exit"))
    return sha256(text).hexdigest() if has_work else ""


def _add_library(stage: Stage, sources: Iterable[Path]) -> None:
    root = LIBRARY / "slxc/__init__.py"
    stage.copy(root)
    _compile(root, stage.place(cache_from_source(str(root))))
    files = (file for each in sources for file in [each, *each.rglob("*")] if file.is_file())
    for file in files:
        stage.copy(file)
        if file.suffix == ".py":
            module = ".".join(file.relative_to(LIBRARY).with_suffix("").parts)
            _compile(
                file, stage.place(LIBRARY / f"bytecode/{module.removesuffix('.__init__')}.pyc")
            )


def _compile(source: Path, bytecode: Path) -> None:
    # Checked by hash, because a timestamp misses an edit within the same second.
    by_hash = py_compile.PycInvalidationMode.CHECKED_HASH
    try:
        py_compile.compile(str(source), str(bytecode), doraise=True, invalidation_mode=by_hash)
    except py_compile.PyCompileError as error:
        raise SpankError(error.msg) from None
