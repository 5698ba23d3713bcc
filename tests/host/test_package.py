"""What pyproject.toml says of the package."""

import ast
import subprocess
import sys
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

import slxc

ROOT = Path(__file__).parents[2]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]


def imported_libraries():
    for file in (ROOT / "slxc").rglob("*.py"):
        for node in ast.walk(ast.parse(file.read_text())):
            if isinstance(node, ast.Import):
                yield from (each.name.partition(".")[0] for each in node.names)
            elif isinstance(node, ast.ImportFrom) and not node.level:
                yield node.module.partition(".")[0]


def test_every_imported_library_is_declared():
    requirements = PROJECT["dependencies"] + PROJECT["optional-dependencies"]["coverage"]
    declared = {canonicalize_name(Requirement(each).name) for each in requirements}
    provided = {
        library
        for library, distributions in packages_distributions().items()
        if declared.intersection(map(canonicalize_name, distributions))
    }
    assert set(imported_libraries()) - sys.stdlib_module_names - provided == {"slxc", "_typeshed"}


def test_version_is_the_projects():
    assert slxc.__version__ == PROJECT["version"]


def test_import_loads_no_other_module():
    code = "import sys; had = set(sys.modules); import slxc; print(*set(sys.modules) - had)"
    assert subprocess.check_output([sys.executable, "-Sc", code], cwd=ROOT, text=True) == "slxc\n"
