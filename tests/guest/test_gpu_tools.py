import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st
from wanted import content_of

from slxc import ClusterSpec
from slxc.gpus import hardware_of
from slxc.guest.gpu import GpuError, driver, requirements, smi
from slxc.guest.toolkit import condor_wrapper
from slxc.guest.toolkit.condor_wrapper import with_gpus

UUIDS = [gpu.uuid for gpu in hardware_of(ClusterSpec())["cn1"].gpus]
FACTS = {"cuda": "12.8", "driver": "570.124.06", "arch": "8.0", "brand": "nvidia"}


@pytest.fixture
def node(tmp_path, monkeypatch):
    """cn1's files under a folder. Only a live node can say which devices may be opened."""
    (tmp_path / "description").write_bytes(content_of(ClusterSpec(), "cn1", driver.DESCRIPTION))
    monkeypatch.setattr(driver, "DESCRIPTION", str(tmp_path / "description"))
    monkeypatch.setattr(smi.device, "SETTINGS", str(tmp_path))
    monkeypatch.setattr(condor_wrapper, "CONTROL_DEVICE", str(tmp_path))
    monkeypatch.setattr(driver, "may_open", lambda _: True)


@pytest.fixture
def nvidia_smi(node, monkeypatch, capsys):
    def run(arguments, status=0):
        monkeypatch.setattr(sys, "argv", ["nvidia-smi", *arguments.split()])
        assert smi.main() == status
        return capsys.readouterr().out

    return run


def test_uuids_stay_the_same_from_release_to_release():
    assert UUIDS[0] == "GPU-d39d0867-9e30-5cad-9b0f-c018d16bea43"


def test_query_has_headers_and_units_unless_told_not_to(nvidia_smi):
    query = "--query-gpu=index,gpu_name,memory.total,clocks.max.mem -i 1 --format=csv"
    assert nvidia_smi(query) == (
        "index, name, memory.total [MiB], clocks.max.memory [MHz]\n"
        "1, Simulated A100, 40960 MiB, 1215 MHz\n"
    )
    assert nvidia_smi(f"{query},noheader,nounits") == "1, Simulated A100, 40960, 1215\n"


def test_gpu_is_named_by_index_uuid_or_bus(nvidia_smi):
    listed = {nvidia_smi(f"-L --id={name}") for name in ("1", UUIDS[1], "00000000:02:00.0")}
    assert listed == {f"GPU 1: Simulated A100 (UUID: {UUIDS[1]})\n"}


def test_table_is_straight(nvidia_smi):
    nvidia_smi("-c EXCLUSIVE_PROCESS")
    assert {len(line) for line in nvidia_smi("").splitlines() if line[:1] in ("|", "+")} == {91}


def test_settings_are_kept_for_each_gpu_until_reset(nvidia_smi):
    query = "--query-gpu=power.limit,clocks.sm --format=csv,noheader,nounits"
    nvidia_smi("-i 1 -pl 250.5")
    nvidia_smi("-i 1 -lgc 900,1200")
    assert nvidia_smi(query) == "400.00, 210\n250.50, 900\n"
    nvidia_smi("-rgc")
    assert nvidia_smi(query) == "400.00, 210\n250.50, 210\n"


@pytest.mark.parametrize(
    ("arguments", "status", "cause"),
    [
        ("topo -m", 2, "topo is not supported by slxc's simulated"),
        ("--query-gpu=nonsense --format=csv", 2, '"nonsense" is not a valid field'),
        ("--query-gpu=name", 2, "needs --format=csv"),
        ("-L -pm 1", 2, "Invalid combination"),
        ("-pl 9000", 2, "between 100 W and 400 W"),
        ("-ac 1215", 2, "between 210 MHz and 1410 MHz"),
        ("pmon -c x", 2, "whole numbers"),
        ("-i", 2, "Missing value"),
        ("-i 2", 6, "No devices were found"),
    ],
)
def test_smi_refuses_what_it_cannot_do(nvidia_smi, arguments, status, cause):
    assert cause in nvidia_smi(arguments, status)


@pytest.mark.parametrize(
    ("expression", "problem"),
    [
        ("cuda>=12.8.0", None),
        ("cuda>=12.10", "unsatisfied condition: cuda>=12.10, please update"),
        ("cuda>=13 brand=NVIDIA,driver>=570,driver<571", None),
        ("brand=nvidia,arch>8", "unsatisfied condition: arch>8"),
        ("brand!=tesla,arch=8", None),
        ("cuda>=twelve", "invalid expression"),
        ("colour=green", "invalid expression"),
        ("", None),
    ],
)
def test_requirements(expression, problem):
    if problem:
        with pytest.raises(GpuError, match=problem):
            requirements.check(expression, FACTS)
    else:
        assert requirements.check(expression, FACTS) is None


def test_wrapper_gives_only_the_assigned_gpu_and_keeps_the_ids(node):
    options = ["--init", "-it", "-e", "CUDA_VISIBLE_DEVICES=1", "--user", "99:99"]
    options += ["--group-add", "99", "--device", "/dev/nvidiactl"]
    job = ["image", "-e", "CUDA_VISIBLE_DEVICES=0", "--device", "/dev/nvidia0"]
    added = ["--gpus", f'"device={UUIDS[1]}"', "--env", f"CUDA_VISIBLE_DEVICES={UUIDS[1]}"]
    called = with_gpus(["create", "--device", "/dev/nvidia0", *options, *job])
    assert called == ["create", *options, *added, *job]


def test_wrapper_on_a_node_without_gpus_ignores_the_jobs_variable(tmp_path, monkeypatch):
    monkeypatch.setattr(condor_wrapper, "CONTROL_DEVICE", str(tmp_path / "absent"))
    call = ["create", "-e", "CUDA_VISIBLE_DEVICES=0", "image"]
    assert with_gpus(call) == call


@given(st.sampled_from(["create", "run", "rm"]), st.lists(st.text("-eit= '\"$ax\n", max_size=5)))
def test_wrapper_leaves_a_call_without_gpus_untouched(command, words):
    assert with_gpus([command, *words]) == [command, *words]
