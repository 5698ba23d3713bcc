"""The files that `slxc init` and `slxc plugin new` write for a start."""

from pathlib import Path

from slxc.render.templates import render


def example_cluster_file(name: str) -> str:
    return render("user/cluster.toml", {"name": name})


def example_plugin_files(name: str) -> dict[Path, str]:
    """The plugin, then its test."""
    words = name.lower().replace("-", "_")
    # With a suffix, its option is neither one of srun's nor a keyword of Python's or of slxc's.
    keyword = f"{words}_greet"
    facts = {
        "name": name,
        "class_name": f"{words.title().replace('_', '')}Plugin",
        "keyword": keyword,
        "option": keyword.replace("_", "-"),
    }
    return {
        Path(f"{name}.py"): render("user/plugin.py", facts),
        Path(f"test_{words}.py"): render("user/test_plugin.py", facts),
    }
