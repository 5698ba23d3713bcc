"""pyxis, and the user's plugins in Python."""

from argparse import Namespace
from collections.abc import Iterable, Sequence
from compileall import compile_dir
from hashlib import sha256
from pathlib import Path
from py_compile import PycInvalidationMode

from slxc.guest.building import shim
from slxc.guest.building.bytecode import add_library
from slxc.guest.building.option_table import write_option_table
from slxc.guest.building.shim import GUEST, build_shim
from slxc.guest.building.stage import Stage
from slxc.guest.spank.loading import JOB_SCRIPTS, job_scripts_of, plugin_class, subclass_in

_OF_EVERY_PLUGIN = ("__init__.py", "tracing.py", "spank")


def build_pyxis(stage: Stage, choices: Namespace) -> None:
    library = stage.place(choices.libraries / "spank_pyxis.so")
    if choices.upstream:
        from slxc.guest.building import upstream

        upstream.add_pyxis(choices.upstream, library)
        return
    add_library(stage, [GUEST / "pyxis"])
    module = "slxc.guest.pyxis.plugin"
    scripts = job_scripts_of(plugin := plugin_class(module))
    write_option_table(stage, "pyxis", plugin, str(GUEST / "pyxis"))
    exported = [each for each in scripts if each != "job_epilog" or choices.with_epilog]
    kept = _kept_by_slurmd([GUEST / "pyxis/plugin.py"])
    flags = [] if "slurmd_exit" in vars(plugin) else ["-DONLY_STARTS_SLURMD"]
    _build_spank_shim("pyxis", module, library, exported, scripts, kept, *flags)


def build(stage: Stage, choices: Namespace) -> None:
    source = Path(choices.source)
    if (requirements := source.parent / ".requirements").exists():
        compile_dir(requirements, quiet=2, invalidation_mode=PycInvalidationMode.CHECKED_HASH)
    for file in _files_in(source.parent):
        stage.copy(file)
    if choices.for_package:
        add_library(stage, {GUEST / name for name in (*_OF_EVERY_PLUGIN, choices.type)})
    if choices.type == "spank":
        _build_spank_plugin(stage, choices, _files_in(source) or [source])
        return
    subclass_in(choices.source, __import__(f"slxc.guest.{choices.type}", fromlist=["_"]).Plugin)
    library = stage.place(shim.slurms_plugin_folder() / f"{choices.type}_{choices.name}.so")
    # A worker reads the plugin again after an edit, and not what that has imported.
    imported = [*_files_in(GUEST / "job_submit"), *requirements.glob("*.dist-info/METADATA")]
    texts = {
        "WORKER": shim.starter_of("slxc.guest.job_submit.worker"),
        "PLUGIN_REVISION": _digest(each.read_bytes() for each in sorted(imported)),
    }
    headers = (f"-isystem{each}" for each in shim.internal_headers())
    build_shim(choices.type, choices.name, choices.source, library, texts, *headers)


def _build_spank_plugin(stage: Stage, choices: Namespace, files: list[Path]) -> None:
    try:
        scripts = job_scripts_of(plugin := plugin_class(choices.source))
        write_option_table(stage, choices.name, plugin, choices.source)
    except (Exception, SystemExit):
        if not choices.optional:
            raise
        scripts = []  # each step shows the traceback, and runs without the plugin
    library = stage.place(choices.libraries / f"spank_{choices.name}.so")
    kept = _kept_by_slurmd(files)
    _build_spank_shim(choices.name, choices.source, library, scripts, scripts, kept)


def _build_spank_shim(
    name: str,
    source: str,
    library: Path,
    exported: list[str],
    defined: list[str],
    revision: str,
    *flags: str,
) -> None:
    """The lists are of job scripts."""
    omitted = " ".join(each for each in JOB_SCRIPTS if each not in defined)
    texts = {"PLUGIN_REVISION": revision, "OMITTED": omitted}
    scripts = (f"-DWITH_{each.upper()}" for each in exported)
    build_shim("spank", name, source, library, texts, *scripts, *flags)


def _files_in(folder: Path) -> list[Path]:
    return sorted(each for each in folder.rglob("*") if each.is_file() or each.is_symlink())


def _kept_by_slurmd(files: Sequence[Path]) -> str:
    """slurmd loads a plugin once. A changed shim gets it restarted, if it has work there."""
    texts = [each.read_bytes() for each in files if each.suffix == ".py"]
    words = (b'"slurmd"', b"'slurmd'", b"slurmd_exit")
    return _digest(texts) if any(word in text for word in words for text in texts) else ""


def _digest(texts: Iterable[bytes]) -> str:
    return sha256(b"\0".join(texts)).hexdigest()
