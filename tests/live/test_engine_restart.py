"""The engine goes away under a running cluster."""

import pytest

pytestmark = pytest.mark.slow  # each imports the node image into an engine of its own

FILES = "~/file /shared/file /local/file"


def test_up_converges_and_files_are_whole(slxc, own_engine, main_job):
    def power_cut():
        own_engine.switch_off()
        assert "answers at" in slxc.error("up", "--backend", own_engine.kind)
        own_engine.switch_on()
        own_engine.wait()

    def on_cn1(script):
        return slxc("exec", "--", "srun", "-w", "cn1", "bash", "-ec", script).stdout

    slxc("up", "--backend", own_engine.kind)
    sums = on_cn1(f"head -c 3M /dev/urandom | tee {FILES} >/dev/null; sha256sum {FILES}")
    for interruption in (own_engine.restart, power_cut):
        slxc("exec", "--", "sbatch", "-w", "cn2", "--wrap", "sleep 600")
        interruption()
        slxc("up", "--backend", own_engine.kind)
        assert on_cn1(f"sha256sum {FILES}") == sums
        assert main_job() == "/marker\n/marker\n"
        slxc("exec", "--", "scancel", "--me")
    slxc("down")
    assert own_engine.objects() == []
