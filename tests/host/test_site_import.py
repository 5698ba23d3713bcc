"""`slxc init --from` on a site's folder."""

import shutil
import tomllib
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from wanted import content_of

from slxc.errors import SlxcError
from slxc.site import draft_from, save
from slxc.site.settings import PROMPT_SCHEDULING
from slxc.spec import ClusterSpec, load_spec

SAMPLE = Path(__file__).parents[1] / "samples/site"
NODES = "NodeName=cn[1-8] CPUs=8 RealMemory=8192\nPartitionName=main Nodes=ALL Default=YES\n"


@pytest.fixture
def site(tmp_path, monkeypatch):
    """Imports files, and gives the spec and the report."""
    monkeypatch.chdir(tmp_path)

    def run(slurm_conf="", files=None, nodes=NODES):
        for name, content in {"slurm.conf": nodes + slurm_conf, **(files or {})}.items():
            (path := tmp_path / "site" / name).parent.mkdir(parents=True, exist_ok=True)
            if isinstance(content, Path):
                path.symlink_to(content)
            else:
                path.write_bytes(content if isinstance(content, bytes) else content.encode())
        draft = draft_from(Path("site"), "dev")
        save(draft, Path("site"), force=True)
        return load_spec(), "\n".join(draft.report())

    return run


def written(folder):
    paths = [folder / "cluster.toml", *(folder / "cluster-files").rglob("*")]
    return {str(each.relative_to(folder)): each.read_bytes() for each in paths if each.is_file()}


def slurm_conf_of(spec):
    return content_of(spec, "ctl", "/etc/slurm/slurm.conf").decode()


def test_a_thousand_nodes_become_three(slxc):
    said = slxc("init", "--from", SAMPLE).stdout
    spec = load_spec(slxc.folder / "cluster.toml")

    assert [(each.names, each.features, each.gres) for each in spec.nodes] == [
        ("dgx[0001-0002]", ("ib",), ()),
        ("dgx1000", ("ib", "nvme"), ("shard:16", "scratch:100G")),
    ]
    sizes = {(each.cpus, each.memory, each.gpus.count, each.gpus.model) for each in spec.nodes}
    assert sizes == {(224, 2 << 20, 8, "h100")}
    assert [(each.name, each.nodes, each.conf["MaxTime"]) for each in spec.partitions] == [
        ("train", "dgx[0001-0002]", "2-00:00:00"),
        ("large", "dgx[0001-0002,1000]", "2-00:00:00"),
        ("debug", "dgx1000", "30"),
    ]
    assert spec.partitions[1].conf["MinNodes"] == "3"
    assert spec.slurm.conf["SchedulerParameters"] == f"bf_window=2880,{PROMPT_SCHEDULING}"
    assert dict(spec.cgroup.conf) == {"ConstrainSwapSpace": "no", "AllowedRAMSpace": "98.5"}
    assert (spec.pyxis.conf.container_scope, spec.pyxis.conf.execute_entrypoint) == ("job", False)
    assert spec.enroot.conf["ENROOT_MOUNT_HOME"] == "y"
    assert "GPUs are simulated" in said.split("  AutoDetect=nvml  (slurm/gres.conf:1)")[0]
    assert "no longer has it\n  FastSchedule  (slurm/slurm.conf:7)" in said

    files = written(slxc.folder)
    assert b"#   FastSchedule  (slurm/slurm.conf:7)" in files["cluster.toml"]
    assert (
        files["cluster-files/etc/slurm/lib/record.sh"]
        == (SAMPLE / "slurm/lib/record.sh").read_bytes()
    )
    assert b"sample-password" not in said.encode() + b"".join(files.values())


def test_every_key_of_the_sample_is_kept_or_listed():
    draft = draft_from(SAMPLE, "dev")
    listed = {line.split()[0].partition("=")[0] for line in draft.report() if line[0] == " "}
    lines = (SAMPLE / "slurm/slurm.conf").read_text().replace("\\\n", "").splitlines()
    keys = {line.partition("=")[0].strip().lower() for line in lines if "=" in line}
    assert len(keys) == 19
    assert keys <= {each.lower() for each in [*listed, *draft.table["slurm"]["conf"]]}


def test_files_saved_on_windows_give_the_same_cluster(slxc):
    slxc("init", "--from", SAMPLE)
    clean = written(slxc.folder)
    copy = shutil.copytree(SAMPLE, slxc.folder / "copy")
    for path in filter(Path.is_file, copy.rglob("*")):
        path.write_text(path.read_text(), encoding="utf-8-sig", newline="\r\n")
    slxc("init", "--force", "--from", copy)
    again = written(slxc.folder)
    tables = [tomllib.loads(each.pop("cluster.toml").decode()) for each in (clean, again)]
    assert (tables[0], clean) == (tables[1], again)


def test_scheduling_stays_as_prompt_as_in_the_default_cluster():
    assert f"SchedulerParameters={PROMPT_SCHEDULING}\n" in slurm_conf_of(ClusterSpec())


@pytest.mark.parametrize(
    ("lines", "cause"),
    [
        ("KillWait 30", "line 3: 'KillWait' is not of the form Key=Value"),
        ("\n# c\nKillWait=soon", "line 5: KillWait must be a whole number, not 'soon'"),
        ('NodeName=x Reason="open', "line 3: the quotes of Reason are not closed"),
        ("NodeName=x \\\n Features=a, b", "line 3: what follows Features is not of the form"),
        ("NodeName=x Features=\u201ca\u201d", "line 3: Features must be plain ASCII text"),
        ("NodeName=x[9-1]", "line 3: 'x[9-1]' is not a hostlist"),
        ("NodeName=x[1-99999]y[1-99999]", "has 9999800001 nodes, and the limit is 65536"),
        ("NodeName=cn8", "line 3: cn8 was described before, at slurm.conf:1"),
        ("NodeName=x RealMemory=2T", "line 3: RealMemory must be a whole number, not '2T'"),
        ("NodeName=x Gres=gpu:a:b:c", "line 3: 'gpu:a:b:c' is not a resource"),
        ("NodeName=x CPUs=9999", "line 3: cpus: Input should be less than or equal to 4096"),
        ("PartitionName=p Nodes=cn9", "line 3: no NodeName or NodeSet line describes cn9"),
        ("PartitionName=p Nodes=cn1 MaxTime=2h", "line 3: MaxTime must be a time"),
        ("Include gone.conf", "line 3: it includes gone.conf, which is not in"),
        ("Include /etc/slurm/slurm.conf", "line 3: slurm.conf ends up including itself"),
        ("Include /etc/passwd", "line 3: it includes /etc/passwd, which is not in"),
        ("\0", "line 3: this is not UTF-8 text"),
    ],
)
def test_what_cannot_be_understood(site, tmp_path, lines, cause):
    with pytest.raises(SlxcError) as raised:
        site(lines)
    assert raised.value.brief == "cannot use slurm.conf"
    assert cause in raised.value.details
    assert [each.name for each in tmp_path.iterdir()] == ["site"]


@pytest.mark.parametrize(
    "name", ["more.conf", "gres.conf", "cgroup.conf", "plugstack.conf", "enroot/enroot.conf"]
)
def test_error_names_the_file_that_has_it(site, name):
    with pytest.raises(SlxcError, match=f"cannot use {name}\n  line 2: "):
        site("Include mor*.conf", {name: "# fine\n?? what\n"})


def test_nothing_is_overwritten_unasked(slxc):
    file, mine = slxc.folder / "cluster.toml", slxc.folder / "cluster-files/mine"
    file.write_text("mine")
    assert "cluster.toml exists" in slxc.error("init", "--from", SAMPLE)
    (slxc.folder / "bad.conf").write_text("what")
    assert "line 1" in slxc.error("init", "--force", "--from", "bad.conf")
    assert file.read_text() == "mine"

    file.unlink()
    mine.parent.mkdir()
    mine.touch()
    assert "cluster-files exists" in slxc.error("init", "--from", SAMPLE)
    inside = shutil.copytree(SAMPLE, mine.parent / "site")
    assert "cluster-files holds" in slxc.error("init", "--force", "--from", inside)
    assert (mine.exists(), file.exists()) == (True, False)

    slxc("init", "--force", "--from", SAMPLE)
    assert (mine.exists(), file.exists()) == (False, True)


@pytest.mark.parametrize(
    "line",
    [
        "DB_PASSWORD=hunter2",
        "export API_TOKEN='hunter2'",
        "mysql -u slurm -phunter2 acct",
        "curl https://me:hunter2@example.test/",
        "curl -u me:hunter2 example.test",
        "ipmitool -U admin -P hunter2 sel list",
        "machine example.test login me password hunter2",
        "-----BEGIN OPENSSH PRIVATE KEY-----hunter2",
    ],
)
def test_script_with_a_password_is_left_behind(site, tmp_path, line):
    spec, report = site("Epilog=/etc/slurm/end.sh", {"end.sh": f"#!/bin/sh\n{line}\n"})
    assert "Epilog" not in spec.slurm.conf
    assert "end.sh  (end.sh:2)" in report
    assert b"hunter2" not in b"".join(written(tmp_path).values())


@pytest.mark.parametrize(
    "line",
    ["TOKEN=$(cat /run/token)", 'getent passwd "$USER"', "PASSWORD=${1:-}", "mkdir -p /x # pass"],
)
def test_script_that_only_speaks_of_passwords_is_copied(site, line):
    spec, _ = site("TaskEpilog=end.sh", {"end.sh": f"#!/bin/sh\n{line}\n"})
    assert spec.slurm.conf["TaskEpilog"] == "/etc/slurm/end.sh"


def test_keys_stay_behind_however_they_are_reached(site, tmp_path):
    (outside := tmp_path / "outside").write_text("#!/bin/sh\necho hunter2\n")
    names = ["munge.key", "slurmdbd.conf", "alias", "out", "raw", "lib", "../../outside"]
    files = {
        "start.sh": "#!/bin/sh\n" + "".join(f"cat /etc/slurm/{each}\n" for each in names),
        **dict.fromkeys(["munge.key", "slurmdbd.conf", "lib/jwt_hs256.key"], "hunter2"),
        **dict.fromkeys(["enroot/.credentials", "lib/.netrc"], "hunter2"),
        "alias": Path("munge.key"),
        "out": outside,
        "raw": b"hunter2\x01\x9f",
        "enroot/environ.d/50-ngc.env": "NGC_API_KEY=hunter2",
        "enroot/enroot.conf": "NVIDIA_API_KEY hunter2\nhttp_proxy me:hunter2@proxy",
        "plugstack.conf": "optional auth.so hunter2",
    }
    lines = "Prolog=start.sh\nEpilog=out\nTaskProlog=munge.key\nJobCompPass=hunter2\nNew=hunter2"
    _, report = site(lines, files)
    copies = written(tmp_path)
    assert b"hunter2" not in report.encode() + b"".join(copies.values())
    assert sorted(copies) == [
        "cluster-files/etc/slurm/start.sh",
        "cluster-files/etc/slxc/prolog",
        "cluster.toml",
    ]


def test_glob_of_a_missing_folder_matches_nothing_else(site):
    spec, report = site("Prolog=/etc/slurm/prolog.d/*", {"other.sh": "#!/bin/sh\n"})
    assert not spec.files
    assert "its file is not in the folder\n  Prolog=/etc/slurm/prolog.d/*" in report


def test_link_to_a_path_at_the_site_is_followed_in_the_copy(site, tmp_path):
    files = {"prolog.d/10-a": Path("/etc/slurm/all/a"), "all/a": "#!/bin/sh\n: a\n"}
    spec, _ = site("Prolog=/etc/slurm/prolog.d/*", files)
    assert spec.slurm.conf["Prolog"] == ("/etc/slxc/prolog", "/etc/slurm/prolog.d/*")
    copy = tmp_path / "cluster-files/etc/slurm/prolog.d/10-a"
    assert (copy.read_text(), copy.stat().st_mode & 0o777) == (files["all/a"], 0o755)


def test_defaults_comments_and_escapes(site):
    nodes = (
        b"# caf\xe9\nnodename=default cpus=2 realmemory=4096 Feature=old\nNodeName=a\n"
        b"NodeName=DEFAULT CPUs=6 # it's later\nNodeName=b Features=new MemSpecLimit=1024\n"
        b'PartitionName=p Nodes="a, b"\nInteractiveStepOptions="--pty -J a\\#b"'
    )
    spec, _ = site(files={"slurm.conf": nodes})
    sizes = [(each.cpus, each.memory, each.features) for each in spec.nodes]
    assert sizes == [(2, 4096, ("old",)), (6, 3072, ("new",))]
    assert 'InteractiveStepOptions="--pty -J a\\#b"\n' in slurm_conf_of(spec)


def test_many_kinds_of_node_keep_every_partition_and_gpu(site):
    nodes = "".join(f"NodeName=n{each}-[1-9] RealMemory={9000 + each}\n" for each in range(40))
    nodes += "NodeName=rare RealMemory=9000 Gres=gpu:l4:1\nNodeName=login\n"
    nodes += "PartitionName=most Nodes=n[0-38]-[1-9],rare\nPartitionName=few Nodes=n39-9\n"
    spec, report = site('PartitionName=none Nodes=""', nodes=nodes)
    assert len(spec.compute_nodes) == 12
    assert {"rare", "n39-9"} <= set(spec.compute_nodes)
    assert [each.name for each in spec.partitions] == ["most", "few"]
    assert "it has no nodes\n  PartitionName=none" in report
    assert "they are in no partition" in report


def test_names_that_a_node_cannot_have(site):
    nodes = "".join(
        f"NodeName={name} CPUs={cpus}\n" for cpus, name in enumerate(["ctl", "a.x.test", "7up"], 1)
    )
    spec, _ = site(nodes=nodes)
    assert list(spec.compute_nodes) == ["ctl-1", "a", "n7up"]


def test_first_job_gets_into_a_guarded_partition(site):
    nodes = "NodeName=cn[1-9]\nPartitionName=shut Nodes=ALL Default=YES State=DOWN QOS=cap\n"
    nodes += "PartitionName=open Nodes=ALL AllowQos=Long AllowAccounts=bio MinNodes=4\n"
    spec, _ = site(nodes=nodes)
    assert spec.ready.options == ("--partition=open", "--nodes=2", "--time=1")
    first = spec.services.accounting.accounts[0]
    assert (first.name, first.qos) == ("bio", ("long", "cap", "normal"))


KEYS = "NodeName PartitionName NodeSet Nodes Gres Features CPUs Default AllowQos Prolog Include"


@pytest.fixture(scope="module")
def fuzzed(tmp_path_factory):
    return tmp_path_factory.mktemp("fuzzed") / "slurm.conf"


@settings(derandomize=True, database=None, deadline=None, max_examples=200)
@given(
    st.lists(
        st.tuples(
            st.sampled_from("\n "),
            st.sampled_from(KEYS.split()),
            st.text('cn01[]-,:*/.\\"# \xe9', max_size=6),
        ),
        max_size=4,
    )
)
def test_any_text_gives_nodes_or_an_error_with_a_line(fuzzed, pairs):
    fuzzed.write_text(NODES + "".join(f"{gap}{key}={value}" for gap, key, value in pairs))
    try:
        outcome = draft_from(fuzzed, "dev").table["nodes"]
    except SlxcError as error:
        outcome = error.details.startswith("line ") or "cannot be a name" in error.details
    assert outcome
