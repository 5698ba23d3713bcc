"""`up` after accidents, and around the folders of the local machine."""

import pytest
from live_clusters import ON_BOTH, hold_a_job, out, runs_when_released

import slxc as api
from slxc.backends import connect


def contents(folder):
    return {
        str(path.relative_to(folder)): path.is_file() and path.read_text()
        for path in folder.rglob("*")
    }


@ON_BOTH
@pytest.mark.parametrize("place", ["/data", "/shared/data"])
@pytest.mark.slow
def test_nothing_is_written_through_a_mount(slxc, name, write, place):
    for folder in ("data", "sample"):
        (slxc.folder / folder).mkdir()
        (slxc.folder / folder / "results.csv").write_text(folder)
    mount = f"mounts = [{{source = 'data', target = '{place}'}}]\n"
    files = f"files = [{{source = 'sample', target = '{place}'}}]\n"
    write(mount)
    slxc("up")
    for change, seen in [(files, "sample"), (mount, "data")]:  # it goes, and it comes
        write(change)
        slxc("up")
        assert out(api.attach(name), f"cat {place}/results.csv", "cn1") == seen
        assert contents(slxc.folder / "data") == {"results.csv": "data"}

    # It stays, and a link leads into it.
    out(api.attach(name), f"sudo ln -s {place} /opt/link")
    write(mount + "files = [{source = 'sample/results.csv', target = '/opt/link/', nodes = 'ctl'}]")
    slxc("up", "--yes")
    assert contents(slxc.folder / "data") == {"results.csv": "data"}


@ON_BOTH
@pytest.mark.slow
def test_user_who_is_added_later_owns_mounted_files_and_leaves_them_alone(slxc, name, write):
    (slxc.folder / "data").mkdir()
    (slxc.folder / "data/file").write_text("one\n")
    mounts = (
        "mounts = [{source = 'data', target = '/data'}, {source = 'data', target = '/home/ada'}]\n"
    )
    write(mounts)
    slxc("up")
    cluster = api.attach(name)
    job = cluster.sbatch("cd /data; touch ~/began; until [ -e ~/go ]; do sleep 0.1; done; cat file")
    out(cluster, "until [ -e began ]; do sleep 0.1; done")
    write(mounts + "users = [{name = 'ada'}]")
    assert "replace" not in slxc("up").stderr
    step = cluster.srun(["sh", "-ec", "stat -c %U /data/file; echo two >>/data/file"], user="ada")
    assert step.stdout == "ada\n"
    out(cluster, "touch go")
    assert job.wait().stdout == "one\ntwo\n"
    assert contents(slxc.folder / "data") == {"file": "one\ntwo\n"}


@pytest.mark.slow
def test_disconnected_and_paused_nodes_come_back_with_their_jobs(slxc, name, engine):
    slxc("up")
    cluster = api.attach(name)
    held = hold_a_job(cluster)
    out(cluster, "sudo touch /opt/mine")
    (network,) = engine.networks.list(filters={"label": f"slxc.cluster={name}"})
    network.disconnect(f"slxc.{name}.ctl")
    engine.containers.get(f"slxc.{name}.cn1").pause()
    assert slxc("up", "--dry-run").stdout == "reconnect ctl\nthaw cn1\n"
    slxc("up")
    assert out(cluster, "ls /opt/mine") == "/opt/mine"
    assert runs_when_released(cluster, held)
    with cluster.faults.cut("ctl"):
        assert out(cluster, "busybox ping -c1 -W1 cn2 >/dev/null || echo cut off") == "cut off"


@ON_BOTH
def test_node_that_cannot_be_inspected_is_replaced_only_with_a_yes(slxc, name, write):
    write("")
    slxc("up")
    cluster = api.attach(name)
    out(cluster, "sudo touch /opt/mine; sudo mv /usr/bin/python3 /usr/bin/moved", "cn2")
    assert "cn2 outside the volumes, since it cannot be inspected" in slxc.error("up")
    assert out(cluster, "ls /opt/mine", "cn2") == "/opt/mine"
    slxc("up", "--yes")
    assert cluster.srun(["python3", "-V"], nodelist="cn2").ok


@pytest.mark.slow
@ON_BOTH
def test_daemons_data_outlives_the_container(slxc, name, write, backend):
    (slxc.folder / "motd").write_text("one")
    write("services.accounting = true\nfiles = [{source = 'motd', target = '/shared/motd'}]")
    slxc("up")
    cluster = api.attach(name)
    slxc("cp", "ctl:/srv/images/debian.sqsh", "mine.sqsh")
    image = slxc("image", "add", "mine.sqsh").stdout.strip()
    cluster.srun(["true"], job_name="remembered")
    out(cluster, "until sacct -X -o jobname | grep -q remembered; do sleep 0.1; done")
    out(cluster, "echo edited | sudo tee /shared/motd")
    held = hold_a_job(cluster)

    connect(backend).remove(name, "ctl")
    said = slxc("up").stderr
    assert "warning: The engine no longer has ctl." in said
    assert "went" not in said
    assert runs_when_released(cluster, held)
    assert "remembered" in out(cluster, "sacct -nPX -o jobname")
    assert cluster.srun(["true"], container_image=image).ok
    assert out(cluster, "cat /shared/motd") == "edited"


@pytest.mark.slow
def test_prunes_are_outlived_or_noticed(slxc, name, new_name, engine):
    ours = {"label": f"slxc.cluster={name}"}

    def prune_volumes():
        for volume in engine.volumes.list(filters=ours | {"dangling": True}):
            volume.remove()

    slxc("up", "--nodes", 1)
    slxc("up")
    prune_volumes()
    cluster = api.attach(name)
    assert [node.name for node in cluster.nodes] == ["ctl", "cn1", "cn2"]
    assert slxc("up", "--dry-run").stdout == "Nothing to change\n"
    held = hold_a_job(cluster)
    out(cluster, "sudo touch ~/mine /opt/mine")

    slxc("stop")
    docker = connect("docker")
    subnet = docker.clusters()[name].subnet
    engine.networks.prune(ours)
    # A cluster that starts meanwhile must leave these nodes their addresses.
    assert docker.create_network(new_name(), "", internet=False, preferred=subnet) != subnet
    assert "Reconnect with `slxc up" in slxc.error("start")
    assert "replace" not in slxc("up").stderr
    assert out(cluster, "ls /opt/mine") == "/opt/mine"

    slxc("stop")
    engine.containers.prune(ours)
    engine.networks.prune(ours)
    said = slxc("up").stderr
    assert all(f"no longer has {each}. Files written there" in said for each in ("ctl", "cn[1-2]"))
    assert out(cluster, "ls mine") == "mine"
    assert runs_when_released(cluster, held)

    slxc("stop")
    engine.containers.prune(ours)
    engine.networks.prune(ours)
    prune_volumes()
    assert "the engine no longer has any of it" in slxc("up").stderr


@pytest.mark.slow
def test_node_that_comes_back_keeps_what_is_in_the_way_of_new_files(slxc, name, write):
    (slxc.folder / "f").write_text("ours")
    write("")
    slxc("up")
    out(api.attach(name), "cd /local; echo a >file; mkdir folder; echo b >folder/inner", "cn2")
    slxc("up", "--nodes", 1)
    targets = ("/local/file/f", "/local/folder")
    write("".join(f"[[files]]\nsource = 'f'\ntarget = '{each}'\n" for each in targets))
    assert "any edits to /local/file/f, /local/folder on cn2" in slxc.error("up")
    slxc("up", "--yes")
    look = "cd /local; cat file.before-slxc folder.before-slxc/inner file/f folder"
    assert out(api.attach(name), look, "cn2") == "a\nb\noursours"


@pytest.mark.slow
def test_homes_stay_their_users_and_data_beside_the_volume_is_named(slxc, name, write):
    (slxc.folder / "homes/user1").mkdir(parents=True)
    (slxc.folder / "homes/user1/.vimrc").touch()
    write("slurm.conf.StateSaveLocation = '/var/spool/slurmctld/state'")
    slxc("up")
    job = hold_a_job(api.attach(name))
    files = "files = [{source = 'homes', target = '/home'}]\n"
    write(files)
    slxc("up", "--yes")
    cluster = api.attach(name)
    assert out(cluster, "stat -c %U . .vimrc; readlink /var/spool/slurmctld").split() == [
        *("user1", "user1", "/var/lib/slxc/queue-24.11")
    ]
    assert runs_when_released(cluster, job)
    by_hand = "rm /var/lib/docker-registry; mkdir /var/lib/docker-registry"
    out(cluster, f"{by_hand}; touch /var/lib/docker-registry/x /var/mail/y", user="root")
    write(files + "controller.capabilities = ['IPC_LOCK']")
    assert "LOSE /var/lib/docker-registry/x, /var/mail/y on ctl" in slxc("up", "--dry-run").stdout


@pytest.mark.slow
def test_cut_works_on_a_node_with_a_second_interface(slxc, name, engine):
    """A swarm's nodes have one, for their route out."""
    slxc("up")
    other = engine.networks.create(f"slxc-test-{name}", internal=True)
    try:
        other.connect(f"slxc.{name}.cn1")
        with (cluster := api.attach(name)).faults.cut("cn1"):
            assert out(cluster, "ip neighbour | grep -c 'eth0.*02:00:00:00:00:01'", "cn1") == "2"
    finally:
        slxc("down")
        other.remove()
