"""`slxc init --from` on a batch script."""

from pathlib import Path

import pytest

from slxc.errors import SlxcError
from slxc.site import draft_from, save
from slxc.spec import load_spec


@pytest.fixture
def spec_for(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(*lines, body=""):
        script = Path("job.sh")
        script.write_text("#!/bin/sh\n" + "".join(f"#SBATCH {each}\n" for each in lines) + body)
        save(draft_from(script, "dev"), script, force=False)
        return load_spec()

    return run


@pytest.mark.parametrize(
    ("header", "nodes", "cpus", "gibibytes", "gpus"),
    [
        ("", 1, 4, 2, 0),
        ("-N3 -n12 -c2 --mem=64G", 3, 8, 64, 0),
        ("--nodes 2-8 --ntasks-per-node 16 --mem-per-cpu 4g", 2, 16, 64, 0),
        ("--ntasks=40 --tasks-per-node=16", 3, 16, 8, 0),
        ("-n 1000", 4, 250, 125, 0),
        ("-G 16 --cpus-per-gpu=6 --mem-per-gpu=10GB", 2, 48, 80, 8),
        ("-N2 -n8 --gpus-per-task=a100:2", 2, 4, 2, 8),
        ("--gres gpu --mem=1T", 1, 4, 1024, 1),
        ("--gpus=8 --gpus-per-node=2", 4, 4, 2, 2),
        ("--gres=shard:4", 1, 4, 2, 1),
        ("-B 2:8:2 --gpus-per-socket=2", 1, 32, 16, 4),
        ("-n2 --tres-per-task=cpu=8,gres/gpu=1", 1, 16, 8, 2),
        ("-w a[1-3] -x b1 --mem=4096 # -N9", 4, 4, 4, 0),
        ("-N9 --nodes=2 --cpus-per-t=6", 2, 6, 3, 0),
    ],
)
def test_size(spec_for, header, nodes, cpus, gibibytes, gpus):
    (group,) = spec_for(header).nodes
    size = (len(group.hostnames), group.cpus, group.memory / 1024, group.gpus.count)
    assert size == (nodes, cpus, gibibytes, gpus)


def test_names(spec_for):
    spec = spec_for("-p a,b -A Bio -q long", "-C '[ib*2&(x|y)]' -L m:2,n", "-a 0-4999%4")
    assert [each.name for each in spec.partitions] == ["a", "b"]
    assert spec.nodes[0].features == ("ib", "x", "y")
    assert spec.services.accounting.accounts[0].name == "bio"
    assert spec.services.accounting.qos[0].name == "long"
    assert (spec.slurm.conf["Licenses"], spec.slurm.conf["MaxArraySize"]) == ("m:2,n:1", 5000)


def test_each_part_of_a_heterogeneous_job_has_its_nodes(spec_for):
    spec = spec_for("-N2 -c8", "hetjob", "-p gpu -G2")
    assert [(each.cpus, each.gpus.count) for each in spec.nodes] == [(8, 0), (4, 2)]
    assert [(each.name, each.nodes) for each in spec.partitions] == [
        ("batch", "cn[1-2]"),
        ("gpu", "cn3"),
    ]


def test_header_ends_at_the_first_command(spec_for):
    assert len(spec_for("-N2", body="date\n#SBATCH -N5\n").compute_nodes) == 2
    assert "#SBATCH at line 4" in Path("cluster.toml").read_text()


@pytest.mark.parametrize(
    ("header", "cause"),
    [
        ("--mem=lots", "--mem must be such as 64G, not 'lots'"),
        ("--nodes=$N", "--nodes must be a number or a range"),
        ("-N 512", "the job needs 512 nodes, and a script's cluster has at most 256"),
        ("--partiton=a", "'--partiton' is not an option of sbatch's or of pyxis's\nDid you mean"),
        ("\u2013N 2", "'\\u2013N' is not an option"),
        ("-J 'open", "a quote is not closed"),
        ("-t 2h", "--time must be a time"),
        ("-c", "--cpus-per-task needs a value"),
        ("-p 'a;b'", "name: 'a;b' cannot be a name in Slurm"),
    ],
)
def test_what_cannot_be_understood(spec_for, header, cause):
    with pytest.raises(SlxcError) as raised:
        spec_for("-J fine", header)
    assert str(raised.value).startswith(f"cannot use job.sh\n  line 3: {cause}")
    assert not Path("cluster.toml").exists()
