"""A test that ignores a parameter repeats one case under several names.

ruff's rule for unused arguments cannot tell such a parameter from a fixture, so this checks it.
"""

import ast
import re
from pathlib import Path

ROOT = Path(__file__).parents[2]
# These may only name a case whose marks choose the cluster.
LABELS = {"_", "backend"}


def parameters_in(file):
    """Each with its test, and whether the test reads it. pytest checks those of fixtures."""
    for test in ast.walk(ast.parse(file.read_text())):
        for mark in getattr(test, "decorator_list", ()):
            if isinstance(test, ast.FunctionDef) and "mark.parametrize(" in ast.unparse(mark):
                taken = {each.arg for each in test.args.args} - LABELS
                body = ast.walk(ast.Module(test.body, []))
                read = {each.id for each in body if isinstance(each, ast.Name)}
                for name in taken.intersection(re.findall(r"\w+", ast.unparse(mark.args[0]))):
                    yield f"{file.relative_to(ROOT)}::{test.name}: {name}", name in read


def test_every_parameter_is_used():
    files = [*ROOT.glob("tests/**/test_*.py"), *ROOT.glob("scenarios/test_*.py")]
    parameters = [each for file in files for each in parameters_in(file)]
    assert parameters
    assert [name for name, is_read in parameters if not is_read] == []
