from pathlib import Path

import pytest
from pydantic import ValidationError

from slxc import ClusterSpec, SlxcError, load_spec
from slxc.render import example_cluster_file
from slxc.spec import cluster_name

FILE = """\
name = "lab"

[slurm]
conf = { KillWait = 5 }

[[nodes]]
names = "gpu[01-02]"
memory = "4G"
"""


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def load(content, **options):
    Path("cluster.toml").write_bytes(content if isinstance(content, bytes) else content.encode())
    return load_spec(**options)


def error_of(content, **options):
    with pytest.raises(SlxcError) as caught:
        load(content, **options)
    return str(caught.value)


def test_default_cluster():
    spec = load_spec()
    assert (spec.name, spec.hostnames) == ("dev", ("ctl", "cn1", "cn2"))
    assert (spec.nodes[0].cpus, spec.nodes[0].memory) == (4, 2048)


def test_only_the_default_cluster_has_gpus_unasked():
    assert [group.gpus.count for group in load_spec(nodes=3).nodes] == [2]
    assert [group.gpus.count for group in load(FILE).nodes] == [0]


def test_file_from_init_describes_the_default_cluster():
    assert load(example_cluster_file("dev")) == ClusterSpec()


def test_spec_is_frozen_throughout():
    spec = load(FILE)
    with pytest.raises(ValidationError):
        spec.nodes[0].cpus = 1
    with pytest.raises(TypeError):
        spec.slurm.conf["KillWait"] = 1


@pytest.mark.parametrize(
    "saved",
    [
        b"\xef\xbb\xbf" + FILE.encode(),
        FILE.replace("\n", "\r\n"),
        FILE.replace("\n", "\r"),
        FILE[:-1],
    ],
    ids=["byte-order mark", "CRLF", "CR", "no last newline"],
)
def test_file_as_editors_save_it(saved):
    assert load(saved) == load(FILE)


@pytest.mark.parametrize(
    "size", ['"2G"', '"2g"', '"2GB"', '"2 GiB"', '" 2048m "', '"2.0G"', "2048"]
)
def test_sizes_as_people_type_them(size):
    assert load(f"[[nodes]]\nmemory = {size}").nodes[0].memory == 2048


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (FILE + "cpu = 4\n", "line 9: nodes.cpu: unknown key. Did you mean `cpus`?"),
        (
            FILE + "[[nodes]]\nNames = 'a'\n",
            "line 10: nodes.Names: unknown key. Did you mean `names`",
        ),
        ("\n[pixys]\n", "line 2: pixys: unknown key. Did you mean `pyxis`?"),
        ("[pyxis]\nconf = { scope = 'job' }", "line 2: pyxis.conf.scope: unknown key."),
        (FILE + "internet = false", "line 9: nodes.internet: unknown key. Move it above"),
        ("nodes = [\n {names = 'a'},\n {names = 'b', cpuz = 1},\n]", "line 3: nodes.cpuz"),
        (FILE + 'cpus = "4"', 'line 9: nodes.cpus: must be a whole number without quotes, not "4"'),
        (FILE + "cpus = 0", "line 9: nodes.cpus: must be greater than or equal to 1, not 0"),
        ('internet = "no"', "line 1: internet: must be true or false"),
        ("[nodes]\ncpus = 1", "line 1: nodes: must be a list of tables. Head each with [[nodes]]"),
        ("[slurm]\nversion = '23.05'", "line 2: slurm.version: slxc has no Slurm 23.05. Choose"),
        ("[slurm]\nversion = 'any'", "or name a base_image"),
        ("backend = 'podman'", 'line 1: backend: must be "docker" or "lxd", not "podman"'),
        ("packages = ['vim; reboot']", "line 1: packages: 'vim; reboot'"),
        ("packages = ['--allow-unauthenticated']", "line 1: packages: '--allow-unauthenticated'"),
        ("base_image = 'a b'", "line 1: base_image: 'a b'"),
        ("format = 2", "line 1: format: must be 1, not 2"),
        ("[[nodes]]\nmemory = 2", "line 2: nodes.memory: 2 is 2 MiB, and a node needs 64"),
        ("[[nodes]]\nmemory = '2,5G'", "line 2: nodes.memory: '2,5G' is not a size"),
        ("[[nodes]]\nnames = 'cn[1-'", "line 2: nodes.names: 'cn[1-' is not a hostlist"),
        ("[[nodes]]\n[[nodes]]\nnames = 'cn2'", "line 3: nodes.names: cn2 is taken"),
        ("[[nodes]]\nnames = 'ctl'", "line 2: nodes.names: ctl is taken"),
        (
            "[[nodes]]\nnames='a[1-200]'\n[[nodes]]\nnames='b[1-99]'",
            "299 containers, and the limit is 256",
        ),
        ("name = 'a;reboot'", "line 1: name: 'a;reboot' cannot name a cluster"),
        ('[slurm]\nconf = { KillWait = "5\\nSlurmUser=root" }', "holds a line break"),
        ("[slurm.conf]\nSlurmdLogFile = '/x'", "line 2: slurm.conf.SlurmdLogFile: is set by slxc"),
        ("[enroot]\nconf = { MOUNT_HOME = 'y' }", "is not an enroot.conf key"),
        ("[pyxis]\nconf = { runtime_path = '/a b' }", "cannot stand in plugstack.conf"),
        ("[[files]]\nsource = '.'", "line 1: files.target: is missing"),
        ("[[files]]\nsource = 'gone'\ntarget = '/a'", "gone does not exist"),
        (
            "[[files]]\nsource = '.'\ntarget = 'etc'",
            "line 3: files.target: 'etc' is not an absolute",
        ),
        ("[[files]]\nsource = '.'\ntarget = '/run/a'", "would be gone once the node starts"),
        (
            "[[files]]\nsource = '.'\ntarget = '/a'\nnodes = 'cn3'",
            "line 4: files.nodes: the cluster",
        ),
        ("[[plugins]]\nsource = 'cluster.toml'", "is not a Python plugin"),
        ("[[nodes]]\ngpus = '2'", "line 2: nodes.gpus: must be a number up to 32 without quotes"),
        ("[[nodes]]\ngpus = [0]", "Real ones go in host_gpus"),
        ("[[nodes]]\ngpus.count = 33", "line 2: nodes.gpus.count: must be less than or equal"),
        ("[[nodes]]\ngpus.modell = 'a'", "line 2: nodes.gpus.modell: unknown key. Did you mean"),
        ("[[nodes]]\ngpus.model = 'a File=/x'", "cannot be a type in Slurm"),
        ("[[nodes]]\ngpus.model = '4090'", "would read '4090' as a count"),
        ("[[nodes]]\nhost_gpus = ['all']", "line 2: nodes.host_gpus: 'all' names no GPU"),
        ("[[nodes]]\ngpus = 1\nhost_gpus = [0]", "line 3: nodes.host_gpus: cannot stand beside"),
        ("[services]\nhtcondor = true", "line 2: services.htcondor: runs on nodes that have"),
        ("slurm.version = '22.05'\nservices.apptainer = true", "apptainer: needs a newer glibc"),
        ("[services]\nhtcondor.wraper = 1", "Did you mean `wrapper`?"),
        ("services.htcondor.wrapper.source = 'cluster.toml'", "first bytes must be #!"),
        ("[[nodes]]\nmemory = 2G", "is not valid TOML"),
        ("name = \u201cdev\u201d", "Replace U+201C, U+201D with a plain quote"),
        (FILE.encode("utf-16"), "is not UTF-8 text\nSave it as UTF-8."),
        pytest.param("#" * 70_000, "larger than the limit of 64 KiB", id="too large"),
    ],
)
def test_mistakes_name_their_place_and_cure(content, message):
    assert message in error_of(content)


@pytest.mark.parametrize(("typed", "release"), [("24.11", "24.11"), ("22.05", "22.05")])
def test_release_without_quotes(typed, release):
    assert load(f"slurm.version = {typed}").slurm.version == release


def test_base_image_brings_its_own_slurm_unless_one_is_named():
    assert load("base_image = 'ubuntu:24.04'").slurm.version == "any"
    assert load("base_image = 'ubuntu:24.04'\nslurm.version = '23.11'").slurm.version == "23.11"


def test_paths_are_relative_to_the_file(tmp_path):
    (tmp_path / "site").mkdir()
    (tmp_path / "site/motd").touch()
    (tmp_path / "site/c.toml").write_text("[[files]]\nsource = 'motd'\ntarget = '/etc/'")
    (file,) = load_spec("site/c.toml").files
    assert (file.source, file.destination) == (tmp_path / "site/motd", "/etc/motd")


def test_name_comes_from_option_then_environment_then_file(monkeypatch):
    assert cluster_name() == "dev"
    assert load(FILE).name == cluster_name() == "lab"
    monkeypatch.setenv("SLXC_CLUSTER", "env")
    assert load_spec().name == cluster_name() == "env"
    assert load_spec(name="given").name == cluster_name("given") == "given"


def test_name_is_found_in_a_file_that_is_otherwise_wrong():
    Path("cluster.toml").write_text(FILE + "cpu = 1")
    assert cluster_name() == "lab"


def test_nodes_option_resizes_the_only_group():
    assert load(FILE, nodes=3).hostnames == ("ctl", "gpu01", "gpu02", "gpu03")
    assert load("", nodes=1).hostnames == ("ctl", "cn1")
    assert "which of the 2 node groups" in error_of(FILE + "[[nodes]]", nodes=3)
    assert "between 1 and 4096" in error_of("", nodes=10**9)
