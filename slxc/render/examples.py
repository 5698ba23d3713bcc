"""The files that `slxc init` and `slxc plugin new` write for a start."""

from pathlib import Path
from typing import NamedTuple

from slxc.render.templates import render
from slxc.spec.releases import DEFAULT_RELEASE


class ExamplePlugin(NamedTuple):
    own: dict[Path, str]
    """The plugin, then its test."""
    of_the_project: dict[Path, str]
    """cluster.toml and a workflow, which a project may have already."""
    table: str
    """Its part of cluster.toml."""


def example_cluster_file(name: str) -> str:
    return render("user/cluster.toml", {"name": name})


def example_plugin(name: str, kind: str, suffix: str) -> ExamplePlugin:
    words = name.lower().replace("-", "_")
    # With a suffix, its option is neither one of srun's nor a keyword of Python's or of slxc's.
    keyword = f"{words}_greet"
    facts = {
        "name": name,
        "type": kind,
        "source": f"{name}{suffix}",
        "test": f"test_{words}.py",
        "release": DEFAULT_RELEASE,
        "slurm_name": name.removeprefix(f"{kind}_"),
        "identifier": words,
        "class_name": f"{words.title().replace('_', '')}Plugin",
        "keyword": keyword,
        "option": keyword.replace("_", "-"),
    }

    def files(templates: dict[str, str]) -> dict[Path, str]:
        return {
            Path(path): render(f"user/plugin/{each}", facts) for path, each in templates.items()
        }

    return ExamplePlugin(
        files({facts["source"]: f"{kind}{suffix}", facts["test"]: f"test_{kind}.py"}),
        files({"cluster.toml": "cluster.toml", f".github/workflows/{name}.yml": "workflow.yml"}),
        render("user/plugin/table.toml", facts),
    )
