"""The JSON schema and the reference say what the model does."""

import copy
import re
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from jsonschema import Draft7Validator

from slxc import SlxcError
from slxc.render import example_cluster_file
from slxc.spec import parse_spec
from slxc.spec.schema import json_schema, keys_of

ROOT = Path(__file__).parents[2]
SCHEMA = json_schema()
KEYS = {key: schema for key, schema, _ in keys_of(SCHEMA)}
# Every table, with no more than it needs.
TABLES = tomllib.loads("""
    slurm = {}
    cgroup = {}
    nodes = [{ gpus = {} }]
    pyxis.conf = {}
    enroot = {}
    registry = {}
    services.accounting = { accounts = [{ name = "a" }], qos = [{ name = "q" }] }
    ready = {}
    plugins = [{ source = "p.py" }]
    files = [{ source = "p.py", target = "/etc/p" }]
    controller = {}
    partitions = [{ name = "p" }]
    users = [{ name = "ann" }]
    mounts = [{ source = "." }]
    setup = [{ source = "p.py" }]
    host = {}
""")
PROBES = [True, 0, 1, 128, 24.11, "yes", "2G", "p.py", "/x", [], [0], ["a"], {}, {"A": 1}, [{}]]


def complaints(table):
    return [each.message for each in Draft7Validator(SCHEMA).iter_errors(table)]


@pytest.fixture
def load(tmp_path):
    """The spec, or None if slxc refuses it."""
    (tmp_path / "p.py").touch()

    def load_(table):
        try:
            return parse_spec(table, tmp_path, origin="the test")
        except SlxcError:
            return None

    return load_


def with_key(key, value):
    """A small file that sets the key, or leaves it out for None."""
    *tables, name = key.split(".")
    whole = {tables[0]: copy.deepcopy(TABLES[tables[0]])} if tables else {}
    if "htcondor" in tables:
        whole["nodes"] = [{"docker": True}]
    table = whole
    for each in tables:
        table = table.setdefault(each, {})
        table = table[0] if isinstance(table, list) else table
    table.pop(name, None)
    if tables[1:] and tables[-1] == "slurm":  # which needs one of its keys
        table.setdefault("version", "24.11")
    table.update({} if value is None else {name: value})
    return whole


def test_committed_files_are_current(tmp_path):
    subprocess.run([sys.executable, ROOT / "scripts/write-reference.py", tmp_path], check=True)
    for name in ("cluster.schema.json", "reference.md"):
        is_current = (tmp_path / name).read_bytes() == (ROOT / "docs" / name).read_bytes()
        assert is_current, f"docs/{name} is old. Run: .venv/bin/python scripts/write-reference.py"


def test_each_key_has_a_meaning():
    Draft7Validator.check_schema(SCHEMA)
    assert [key for key, schema in KEYS.items() if not schema.get("description")] == []


def test_stated_defaults_are_the_real_ones(load):
    for key, schema in KEYS.items():
        if "default" in schema:
            plain = load(with_key(key, None))
            assert plain, key
            assert load(with_key(key, schema["default"])) == plain, key


def test_schema_takes_whatever_slxc_takes(load):
    keys = KEYS.keys() - {"format"}  # whose 1 Python holds equal to true
    taken = [table for key in keys for each in PROBES if load(table := with_key(key, each))]
    assert len(taken) > len(KEYS)
    assert [table for table in taken if complaints(table)] == []


def test_schema_takes_the_manuals_examples():
    pages = [ROOT / "README.md", *ROOT.glob("docs/*.md")]
    examples = [
        text for page in pages for text in re.findall(r"(?s)```toml\n(.*?)```", page.read_text())
    ]
    examples = [text for text in examples if not text.startswith("[tool.")]  # for pyproject.toml
    assert len(examples) > 10
    for text in [*examples, example_cluster_file("dev")]:
        assert complaints(tomllib.loads(text)) == [], text


@pytest.mark.parametrize(
    "text",
    [
        "nmae = 'dev'",
        "backend = 'podman'",
        "internet = 'no'",
        "host = 'yes'",
        "setup = 3",
        "setup = [{ user = 'root' }]",
        "env = { A = [1] }",
        "slurm.version = 'newest'",
        "slurm.conf.KillWait = { a = 1 }",
        "nodes = { cpus = 2 }",
        "nodes = [{ cpus = 0 }]",
        "nodes = [{ memory = 'lots' }]",
        "nodes = [{ memory = 2 }]",
        "nodes = [{ gpus = '2' }]",
        "nodes = [{ gpus = 33 }]",
        "nodes = [{ gpus = { modle = 'h100' } }]",
        "nodes = [{ host_gpus = ['0'] }]",
        "pyxis.source = true",
        "pyxis.conf.container_scope = 'user'",
        "registry.logins.ann = 1234",
        "services.accounting.accounts = [{ parent = 'root' }]",
        "files = [{ source = '.' }]",
    ],
)
def test_schema_and_slxc_refuse(load, text):
    assert load(tomllib.loads(text)) is None
    assert complaints(tomllib.loads(text))
