"""`slxc init --from` keeps a site's control plane, topology, database and helper files."""

import os
import shutil
from pathlib import Path

import pytest

from slxc.errors import SlxcError
from slxc.site import draft_from, save
from slxc.spec import load_spec

SAMPLE = Path(__file__).parents[1] / "samples/control-plane"
NODES = "NodeName=cn[1-64] CPUs=8 RealMemory=8192\nPartitionName=main Nodes=ALL Default=YES\n"
DATABASE = "AccountingStorageType=accounting_storage/slurmdbd\n"
TREE = "TopologyPlugin=topology/tree"
TMPFS = "JobContainerType=job_container/tmpfs"
CLOUD = "NodeName=sky[1-9] State=CLOUD\n"


@pytest.fixture
def site(tmp_path, monkeypatch):
    """Imports files, and gives the spec and the report."""
    monkeypatch.chdir(tmp_path)

    def run(slurm_conf="", files=None, nodes=NODES, **options):
        for name, text in {"slurm.conf": nodes + slurm_conf, **(files or {})}.items():
            (path := tmp_path / "site" / name).parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text)
        draft = draft_from(Path("site"), "dev", **options)
        save(draft, Path("site"), force=True)
        return load_spec(), "\n".join([*draft.report(), ""])

    return run


def copy_of(name):
    return Path("cluster-files/etc/slurm", name).read_text()


def test_sample_keeps_its_control_plane(slxc):
    said = slxc("init", "--from", SAMPLE).stdout
    spec = load_spec(slxc.folder / "cluster.toml")

    assert spec.hostnames == ("ctl", "ctl2", "db", "login", "n001", "n002", "n033", "n034")
    assert spec.name_in_slurm == "vega"
    assert spec.slurm.conf["SlurmctldParameters"] == "user_resv_delete"
    assert "RebootProgram" not in spec.slurm.conf
    assert (spec.nodes[0].gpus.type, spec.nodes[0].gpus.model) == (False, "v100")
    assert spec.services.accounting.dumped.members["physics"] == ["ada", "user1"]
    assert "--account=physics" in spec.ready.options
    copies = slxc.folder / "cluster-files/etc/slurm"
    assert (copies / "h.py").read_bytes() == (SAMPLE / "slurm/h.py").read_bytes()
    assert (copies / "topology.conf").read_text().splitlines() == [
        "SwitchName=leaf1 Nodes=n[001-002]",
        "SwitchName=leaf2 Nodes=n[033-034]",
        "SwitchName=spine Switches=leaf1,leaf2",
    ]
    assert said.split("Unused: ")[1].split("Left to you")[0].splitlines()[1:] == ["  slurm/NOTES"]


def test_sample_saved_on_windows_gives_the_same_files(tmp_path):
    copy = shutil.copytree(SAMPLE, tmp_path / "copy")
    for path in filter(Path.is_file, copy.rglob("*")):
        path.write_text(path.read_text(), encoding="utf-8-sig", newline="\r\n")
    clean, again = (draft_from(each, "dev") for each in (SAMPLE, copy))
    assert "accounts.cfg" in clean.files
    assert (clean.table, clean.files) == (again.table, again.files)


@pytest.mark.parametrize(
    ("lines", "nodes"),
    [
        ("ControlMachine=a\nBackupController=b", "ctl2 login"),
        ("SlurmctldHost=a,b", "ctl2 login"),
        (f"{DATABASE}SlurmctldHost=a\nAccountingStorageHost=b", "db"),
        (f"{DATABASE}SlurmctldHost=a(10.0.0.1)\nAccountingStorageHost=10.0.0.2", "db"),
        (f"{DATABASE}SlurmctldHost=a(10.0.0.1)\nAccountingStorageHost=10.0.0.1\nClusterName=x", ""),
        (f"{DATABASE}SlurmctldHost=a\nAccountingStorageHost=A.example.test\nClusterName=x", ""),
        ("PartitionName=main AllocNodes=front1", "login"),
    ],
)
def test_control_nodes(site, lines, nodes):
    assert site(lines)[0].control_nodes == ("ctl", *nodes.split())


def test_compute_node_gives_way_to_a_control_node(site):
    nodes = "NodeName=db,login,ctl2 CPUs=1\nNodeName=x CPUs=2\n"
    spec, _ = site(f"{DATABASE}AccountingStorageHost=b", nodes=nodes, max_nodes=4)
    assert set(spec.compute_nodes) == {"db-1", "login", "ctl2", "x"}


def test_what_one_cluster_cannot_have_is_named(site):
    lines = "SlurmctldHost=a\nSlurmctldHost=b\nSlurmctldHost=c\nFederationParameters=fed_display"
    _, report = site(lines)
    assert "a cluster has one backup\n  SlurmctldHost=c" in report
    assert "`join`" in report


def test_logins_are_kept_and_their_files_are_not(site):
    files = {
        "pam.d/sshd": "-account required pam_slurm_adopt.so\n",
        "sssd/sssd.conf": "ldap_default_authtok = hunter2",
        "end.sh": "#!/bin/sh\ncat ./sssd/sssd.conf\n",
    }
    spec, _ = site("Epilog=end.sh", files)
    assert (spec.services.ldap, spec.services.ssh_options.adopt) == (True, True)
    assert not list(Path("cluster-files").rglob("sssd.conf"))
    assert "has no sssd" in site(slurm="26.05")[1]
    assert not site("", {"pam.d/sshd": "# account required pam_slurm_adopt.so"})[0].services.ssh


def test_cloud_nodes_are_powered_by_slxc(site):
    lines = "SuspendTime=90\nSuspendProgram=/bin/off\nSuspendExcNodes=cn[1-64]\nResumeTimeout=900\n"
    lines += "SlurmctldParameters=cloud_reg_addrs\nPartitionName=main SuspendTime=30"
    spec, _ = site(lines, nodes=CLOUD + NODES)
    assert spec.cloud_nodes == ("sky1", "sky2")
    assert {key: value for key, value in spec.slurm.conf.items() if value} == {"SuspendTime": 90}
    assert spec.partitions[0].conf["SuspendTime"] == "30"
    assert "SuspendTime" not in site(lines)[0].slurm.conf
    assert "SuspendTime" not in site("SuspendTime=INFINITE", nodes=CLOUD + NODES)[0].slurm.conf


@pytest.mark.parametrize(("gres", "type_"), [("gpu:2", False), ("gpu:H100:2", "H100")])
def test_gpus_have_the_type_that_slurm_conf_gives(site, gres, type_):
    assert site(nodes=f"NodeName=a Gres={gres}")[0].nodes[0].gpus.type == type_


MODERN = f"""AuthType=auth/slurm\nSlurmctldParameters=enable_configless,rl_enable\nMaxBatchRequeue=2
PrologFlags=Alloc,RunInJob\nSelectType=select/cons_res\nLaunchType=launch/slurm\nPrologTimeout=9
TopologyPlugin=topology/block\n{TMPFS}\nPartitionName=main AllocNodes=a MaxCPUsPerSocket=2"""
BLOCKS = "BlockName=a Nodes=cn[1-32]\nBlockName=b Nodes=cn[33-64]\nBlockSizes=32,64\n"


def test_old_release_drops_what_it_lacks(site):
    files = {"topology.conf": BLOCKS, "job_container.conf": "BasePath=/local/x Shared=true"}
    spec, report = site(MODERN, files, slurm="22.05")
    assert (spec.slurm.version, spec.slurm.auth, spec.slurm.configless) == ("22.05", "munge", True)
    assert not spec.services.login
    assert {key: value for key, value in spec.slurm.conf.items() if value} == {
        "PrologFlags": "Alloc,contain",
        "SelectType": "select/cons_res",
        "LaunchType": "launch/slurm",
        "JobContainerType": "job_container/tmpfs",
    }
    assert not spec.partitions[0].conf
    assert copy_of("job_container.conf") == "BasePath=/local/x AutoBasePath=true\n"
    assert "does not have it yet. Keep it with --slurm 24.11\n  AuthType=auth/slurm" in report


def test_new_release_keeps_what_it_has(site):
    spec, report = site(MODERN, {"topology.conf": BLOCKS}, slurm="26.05")
    assert (spec.slurm.auth, spec.slurm.configless, spec.services.login) == ("slurm", True, True)
    assert {key: value for key, value in spec.slurm.conf.items() if value} == {
        "TopologyPlugin": "topology/block",
        "SlurmctldParameters": "rl_enable",
        "MaxBatchRequeue": 2,
        "PrologFlags": "Alloc,RunInJob,contain",
        "SelectType": "select/cons_tres",
        "PrologTimeout": 9,
        "NamespaceType": "namespace/tmpfs",
    }
    assert "Slurm 26.05 no longer has it\n  LaunchType" in report


def test_old_release_runs_both_prologs_from_one_script(site):
    files = {"prolog.d/1": "#!/bin/sh\n", "prolog.d/2": "#!/bin/sh\n"}
    spec, _ = site("Prolog=/etc/slurm/prolog.d/*", files, slurm="22.05")
    script = Path(f"cluster-files{spec.slurm.conf['Prolog']}").read_text()
    assert script.split()[3:] == [
        "/etc/slxc/prolog",
        "/etc/slurm/prolog.d/2",
        "/etc/slurm/prolog.d/1",
    ]


@pytest.mark.parametrize("count", [1, 2, 30])
def test_max_nodes(site, count):
    assert len(site(max_nodes=count)[0].compute_nodes) == count


def test_max_nodes_drops_partitions_before_the_default_one(site):
    lines = "NodeName=big[1-99] CPUs=9\nPartitionName=main Nodes=cn1\n"
    spec, report = site(f"{lines}PartitionName=other Nodes=big[1-99]", max_nodes=1)
    assert [(each.name, each.nodes) for each in spec.partitions] == [("main", "cn1")]
    assert "--max-nodes leaves it no node\n  PartitionName=other" in report


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--from", SAMPLE, "--max-nodes", "0"], "from 1 to 256"),
        (["--from", SAMPLE, "--slurm", "23.05"], "one of 22.05, 23.02"),
        (["--from", SAMPLE.parent / "train.sbatch", "--max-nodes", "1"], "and --max-nodes is 1"),
        (["--slurm", "22.05"], "need --from"),
    ],
)
def test_bad_option_writes_nothing(slxc, options, message):
    assert message in slxc.error("init", *options)
    assert not (slxc.folder / "cluster.toml").exists()


def test_deep_tree_keeps_every_distance(site):
    tree = "".join(f"SwitchName=l{n} Nodes=cn[{8 * n + 1}-{8 * n + 8}]\n" for n in range(8))
    tree += "SwitchName=a Switches=l[0-3]\nSwitchName=b Switches=l[4-7]\nSwitchName=t Switches=a,b"
    site(TREE, {"topology.conf": tree})
    assert copy_of("topology.conf").splitlines() == [
        "SwitchName=l0 Nodes=cn[1-2]",
        "SwitchName=l1 Nodes=cn[9-10]",
        "SwitchName=l4 Nodes=cn[33-34]",
        "SwitchName=a Switches=l0,l1",
        "SwitchName=b Switches=l4",
        "SwitchName=t Switches=a,b",
    ]
    assert list(site(TREE, max_nodes=2)[0].compute_nodes) == ["cn1", "cn33"]


@pytest.mark.parametrize(("count", "sizes"), [(None, "2,4"), (3, "1,2"), (64, "32,64")])
def test_block_sizes_fit_the_smallest_block(site, count, sizes):
    site("TopologyPlugin=topology/block", {"topology.conf": BLOCKS}, max_nodes=count)
    assert copy_of("topology.conf").endswith(f"\nBlockSizes={sizes}\n")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("SwitchName=a Switches=b", "line 1: no SwitchName line describes b"),
        ("SwitchName=a Nodes=cn1\nSwitchName=a Nodes=cn2", "line 2: a was described before"),
        ("SwitchName=a Nodes=cn1\nSwitchName=b Switches=a,b", "form a loop"),
        (BLOCKS, "line 1: it has no SwitchName"),
    ],
)
def test_bad_topology_is_refused(site, text, cause):
    with pytest.raises(SlxcError, match=cause):
        site(TREE, {"topology.conf": text})


def test_job_container_fits_the_nodes(site):
    text = "NodeName=cn[1-9] BasePath=/nvme Dirs=/tmp,/scratch InitScript=/etc/slurm/ns.sh\n"
    text += "NodeName=cn64 BasePath=/ssd\n"
    _, report = site(TMPFS, {"job_container.conf": text, "ns.sh": "#!/bin/sh\n"})
    assert copy_of("job_container.conf") == (
        "NodeName=cn[1-2] BasePath=/local/job_container Dirs=/tmp InitScript=/etc/slurm/ns.sh "
        "AutoBasePath=true\n"
    )
    assert copy_of("ns.sh") == "#!/bin/sh\n"
    assert "BasePath=/nvme is /local/job_container" in report


def test_oci_and_mpi_settings(site):
    oci = 'RunTimeRun="crun run %n.%j"\nEnvExclude=^A\\\\.B\\#\n'
    site("", {"oci.conf": oci, "mpi.conf": "PMIxTimeout=9\nPMIxDirectConnUCX=true"})
    assert (copy_of("oci.conf"), copy_of("mpi.conf")) == (oci, "PMIxTimeout=9\n")
    site(slurm="22.05")
    assert copy_of("oci.conf") == 'RunTimeRun="crun run %n.%j"\n'


@pytest.mark.parametrize(
    ("line", "helpers"),
    [
        ('cd "$(dirname "$0")"; python3 h.py', {"h.py": ""}),
        ("cd ${0%/*} && source ./lib/a.sh || exit", {"lib/a.sh": ". lib/b.sh x", "lib/b.sh": ""}),
        ("cd lib; sh check now", {"lib/check": ""}),
        ('"$HERE/../common/x" -v', {"../common/x": ""}),
        ("for each in checks/*.sh; do :; done", {"checks/a.sh": ""}),
        ("import os, a as b\nfrom c.d import e", {"a.py": "import z", "z.py": "", "c/d.py": ""}),
        ('sys.path.append(here + "lib")\nimport a', {"lib/a.py": ""}),
        ('require("lib.a"); dofile("b.lua")', {"lib/a.lua": "", "b.lua": ""}),
    ],
)
def test_helpers_are_copied(site, line, helpers):
    files = {
        "end": f"#!/bin/sh\n{line}\necho done # \n# old.sh",
        "old.sh": "",
        "done": "",
        **helpers,
    }
    site("TaskEpilog=/opt/bin/end", {f"opt/bin/{name}": text for name, text in files.items()})
    copies = {str(each) for each in Path("cluster-files").rglob("*") if each.is_file()}
    assert copies == {os.path.normpath(f"cluster-files/opt/bin/{e}") for e in ["end", *helpers]}


def test_thousands_of_unused_files_take_few_lines(site):
    files = {f"backup/{n % 40}/{n}": "" for n in range(1000)} | {f"z{n}": "" for n in range(1000)}
    _, report = site("", files | {"topology.conf": "", "munge.key": ""})
    assert "  backup/, with 1000 files\n  topology.conf\n  z0\n" in report
    assert "  982 more in ./\n" in report
    assert "never copied\n  munge.key\n" in report
    assert report.count("\n") < 30


def test_names_of_job_submit_that_nothing_defines(site):
    script = """local BIG = "big"
        require "limits"
        if job.account == "physics" or "art" == job.account then job.qos = BIG end
        job["qos"] = "long"  -- job.qos = "old"
        job.qos = "gpu_" .. kind"""
    files = {"job_submit.lua": script, "limits.lua": "job.qos = 'Tiny'"}
    _, report = site(
        f"{DATABASE}JobSubmitPlugins=lua", files | {"d": (SAMPLE / "vega.cfg").read_text()}
    )
    assert report.split("nothing defines it")[1].splitlines()[1:] == [
        "  QOS big  (job_submit.lua:3)",
        "  account art  (job_submit.lua:3)",
        "  QOS tiny  (limits.lua:1)",
    ]


def test_large_dump_is_cut_down_to_what_partitions_name(site):
    lines = ["Cluster - 'x'", "Parent - 'root'", "Account - 'top'", "Parent - 'top'"]
    lines += [f"Account - 'a{n}'" for n in range(400)]
    for n in range(400):
        lines.append(f"Parent - 'a{n}'")
        lines += [
            f"User - 'u{n}x{m}':DefaultAccount='a398':Comment='{'c' * 600}'" for m in range(9)
        ]
    partition = "PartitionName=main AllowAccounts=a399,new AllowQos=long"
    spec, report = site(DATABASE + partition, {"dump": "\n".join(lines)})
    dump = spec.services.accounting.dumped
    assert dump.accounts["a399"][0] == "top"
    assert {each["defaultaccount"] for each in dump.users.values()} <= set(dump.accounts)
    assert dump.associations["user1", "a399", ""]["defaultqos"] == "long"
    assert [each.name for each in spec.services.accounting.accounts] == ["users", "new"]
    assert f"401 accounts became {len(dump.accounts) - 1}" in report


def test_dump_of_this_cluster_is_taken_without_its_secrets(site):
    own = "Cluster - 'b'\nParent - 'root'\nAccount - 'own':Description='password=hunter2'"
    spec, report = site(f"{DATABASE}ClusterName=B", {"a.cfg": "Cluster - 'a'", "b.cfg": own})
    assert spec.services.accounting.dumped.accounts["own"] == ("root", {})
    assert "takes one dump\n  a.cfg" in report


def test_bad_dump_is_refused_by_its_line(site):
    with pytest.raises(SlxcError, match=r"cannot use d\.cfg\n  line 3 has the parent gone"):
        site(DATABASE, {"d.cfg": "# c\nCluster - 'a'\nParent - 'gone'"})
