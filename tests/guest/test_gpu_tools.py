import pytest
from hypothesis import given
from hypothesis import strategies as st
from wanted import content_of

from slxc import ClusterSpec
from slxc.gpus import hardware_of
from slxc.guest.gpu import GpuError, driver, requirements
from slxc.guest.toolkit import condor_wrapper
from slxc.guest.toolkit.condor_wrapper import with_gpus

UUIDS = [gpu.uuid for gpu in hardware_of(ClusterSpec())["cn1"].gpus]
FACTS = {"cuda": "12.8", "driver": "570.124.06", "arch": "8.0", "brand": "nvidia"}


@pytest.fixture
def node(tmp_path, monkeypatch):
    """cn1's files under a folder. Only a live node can say which devices may be opened."""
    (tmp_path / "description").write_bytes(content_of(ClusterSpec(), "cn1", driver.DESCRIPTION))
    monkeypatch.setattr(driver, "DESCRIPTION", str(tmp_path / "description"))
    monkeypatch.setattr(condor_wrapper, "CONTROL_DEVICE", str(tmp_path))
    monkeypatch.setattr(driver, "may_open", lambda _: True)


def test_uuids_stay_the_same_from_release_to_release():
    assert UUIDS[0] == "GPU-d39d0867-9e30-5cad-9b0f-c018d16bea43"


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
