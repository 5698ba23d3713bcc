"""A second cluster on the first one's slurmdbd."""

import pytest
from live_clusters import ON_BOTH, out

import slxc as api
from slxc.waiting import NotYet, wait_for


@pytest.fixture
def start(slxc, backend):
    def up(name, accounting, *options, gpus=0, status=0):
        keys = f"backend = '{backend}'\nnodes = [{{names = 'cn1', gpus = {gpus}}}]\n"
        (slxc.folder / "cluster.toml").write_text(f"{keys}services.accounting = {accounting}")
        return slxc("up", "--name", name, *options, status=status).stderr

    return up


def await_output(cluster, script, wanted):
    def gives_it():
        if (found := out(cluster, script, check=False)) != wanted:
            raise NotYet(found)

    wait_for(script, gives_it, timeout=60)


@ON_BOTH
def test_jobs_cross_between_federated_clusters(slxc, new_name, start, objects_of):
    one, two = new_name(), new_name()
    start(one, "true")
    start(two, f"{{join = '{one}', federation = 'both'}}")
    first, second = api.attach(one), api.attach(two)
    for here, there in [(first, second), (second, first)]:
        out(here, f"sbatch -M {there.name} -o from-other --wrap 'echo $SLURM_CLUSTER_NAME'")
        await_output(there, "cat from-other", there.name)
        assert out(here, f"srun -M {there.name} printenv SLURM_CLUSTER_NAME") == there.name

    out(first, "sudo scontrol update NodeName=cn1 State=DRAIN Reason=full")
    out(first, "sbatch -o moved --wrap 'echo $SLURM_CLUSTER_NAME'")
    await_output(second, "cat moved", two)

    assert f"{two} loses its accounting database" in slxc("down", "--name", one).stderr
    assert objects_of(one) == []
    assert second.srun(["hostname"]).stdout == "cn1\n"


@pytest.mark.slow
def test_second_cluster_comes_and_goes_and_spares_the_accounts_of_the_first(slxc, new_name, start):
    one, two = new_name(), new_name()
    lab = "accounts = [{name = 'lab'}], qos = [{name = 'short'}]"
    assert f"{two} cannot join {one}" in start(two, f"{{join = '{one}'}}", status=1)
    start(one, f"{{own_node = true, {lab}}}")
    limited = lab.replace("'lab'", "'lab', conf.GrpTRES = 'gres/gpu=1'")
    start(two, f"{{join = '{one}', federation = 'both', {limited}}}", gpus=1)
    start(two, f"{{join = '{one}', federation = 'both'}}", "--yes")
    first = api.attach(one)
    assert first.srun(["true"], account="lab", qos="short", clusters=one).ok
    second = api.attach(two)
    assert not second.srun(["true"], account="lab", clusters=two, check=False).ok
    with second.faults.cut("cn1"):
        assert not second.controller.run(["busybox", "nc", "-w1", "cn1", "6818"], check=False).ok

    slxc("stop", "--name", two)
    slxc("down", "--name", one)
    start(one, "true")
    start(two, f"{{join = '{one}', federation = 'both'}}", "--yes")
    first, members = api.attach(one), "sacctmgr -nP list federation format=cluster | tr -d '|'"
    assert sorted(out(first, members).split()) == sorted([one, two])
    assert f"{one} can no longer send jobs to {two}" in slxc("down", "--name", two).stderr
    assert out(first, members) == one
