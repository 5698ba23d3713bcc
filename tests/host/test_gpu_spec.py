"""`gpus` in cluster.toml, and what `init --from` makes of a site's."""

from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from slxc import SlxcError, load_spec
from slxc.gpus import hardware_of
from slxc.spec.mig import BOARDS


@pytest.fixture
def hardware(tmp_path):
    def load(gpus, more=""):
        (tmp_path / "cluster.toml").write_text(f"[[nodes]]\ngpus = {gpus}\n{more}")
        return hardware_of(load_spec(tmp_path / "cluster.toml"))["cn1"]

    return load


@pytest.mark.parametrize(
    ("gpus", "message"),
    [
        ('{ model = "t4", mig = ["1g.5gb"] }', "nodes.gpus.mig: the model t4 has no MIG"),
        (
            '{ mig = ["1g.5gb", "3g.40gb"] }',
            "no a100 has all those profiles. That of 40G has 1g.5gb",
        ),
        ('{ mig = ["4g.20gb", "4g.20gb"] }', "do not fit into one a100"),
        ('{ mig = ["3g.20gb", "3g.20gb", "1g.5gb"] }', "do not fit into one a100"),
        ('{ mig = ["3g.40gb"], memory = "40G" }', "no a100 has all those profiles"),
        ('{ mig = ["1g.5gb"], memory = "32G" }', '"40G" or "80G"'),
        ("{ driver = 550.54 }", "nodes.gpus.driver: must be a whole version in quotes"),
        ('[{ driver = "535.1" }, { driver = "550.2" }]', "a node has one"),
        ('[{ driver = "570.124.06" }, { driver = "550.2" }]', "a node has one"),
        ('[{ driver = "460.32.03" }, { mig = ["1g.5gb"] }]', "MIG needs the driver 470.42.01"),
        ("[{ count = 20 }, { count = 20 }]", "has 40 GPUs, and the limit is 32"),
        ("[{}, { type = false }]", "with a type and without"),
        ("[{}, { modle = 't4' }]", "line 2: nodes.gpus.modle: unknown key. Did you mean `model`?"),
        ("[0, 1]", "Real ones go in host_gpus"),
    ],
)
def test_gpus_that_cannot_be(hardware, gpus, message):
    with pytest.raises(SlxcError) as error:
        hardware(gpus)
    assert message in str(error.value)


def test_profiles_choose_the_memory_and_the_driver_chooses_cuda(hardware):
    found = hardware('{ mig = ["3G.40GB", "1g.10gb"], type = "a100", driver = "580.65.06" }')
    assert (found.gpus[0].memory, found.cuda_version) == (80 << 10, "13.0")
    assert found.gres == "gpu:a100_3g.40gb:1,gpu:a100_1g.10gb:1"


def test_autodetect_finds_the_type_in_the_name(hardware):
    gpus = '[{ type = "A100" }, { type = "nvidia_a100_80gb", mig = ["1g.10gb"] }]'
    names = [each.name for each in hardware(gpus, "[services]\nnvml = true").gpus]
    assert names == ["Simulated A100", "Simulated NVIDIA_A100_80GB"]


def test_gpus_are_spread_over_the_sockets(hardware):
    gpus = hardware("4", "cpus = 16\nconf = { Sockets = 2, CoresPerSocket = 8 }").gpus
    assert [each.facts[-3:] for each in gpus] == [(0, 0, 7)] * 2 + [(1, 8, 15)] * 2


@given(st.data())
def test_instances_never_overlap(data):
    board = data.draw(st.sampled_from(BOARDS))
    names = data.draw(st.lists(st.sampled_from(sorted(board.profiles)), max_size=8))
    starts = board.placements(names)
    assert (starts is None) == (board.placements(sorted(names)) is None)
    pairs = zip(names, starts or [], strict=False)
    slices = [start + n for name, start in pairs for n in range(board.profiles[name].size)]
    assert len(slices) == len(set(slices) & set(range(board.whole.size)))


@pytest.mark.parametrize(
    ("gres", "gpus"),
    [
        ("gpu:a100:2,gpu:1g.10gb:7,gpu:3g.40gb:2", 4),
        ("gpu:3g.40gb:2,gpu:2g.20gb:4", 2),
        ("gpu:V100:2,gpu:t4:1", 3),
        ("gpu:nvidia_h100_80gb_hbm3_1g.10gb:14", 2),
        ("gpu:a30_1g.6gb:5,gpu:2g.35gb:1,gpu:9g.1gb:1", 4),
    ],
)
def test_site_keeps_its_types_and_counts(slxc, gres, gpus):
    (slxc.folder / "slurm").mkdir()
    (slxc.folder / "slurm/slurm.conf").write_text(
        f"GresTypes=gpu,shard\nNodeName=g1 CPUs=8 RealMemory=8000 Gres={gres},shard:32\n"
    )
    slxc("init", "--from", "slurm")
    spec = load_spec(slxc.folder / "cluster.toml")
    found = hardware_of(spec)["g1"]
    assert Counter(found.gres.split(",")) == Counter(gres.split(","))
    assert (len(found.gpus), spec.nodes[0].gres) == (gpus, ("shard:32",))
