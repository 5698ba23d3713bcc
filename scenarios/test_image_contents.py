"""An image's layers and configuration, as a task sees them."""

import pytest
from oci_images import FOLDER, HardLink, Symlink

LONG = "d" * 150 + "/" + "f" * 150
ENTRYPOINT = """\
#!/bin/sh
echo starting up
export FROM_ENTRYPOINT="yes, $SEED"
echo ran >>/runs
cd /etc
exec "$@"
"""


@pytest.mark.parametrize("compression", ["gzip", "zstd"])
def test_layers_flatten(crun, make_image, compression):
    image = make_image(
        {"data/kept": "1", "data/deleted": "", "data/replaced/old": "", "data/was-folder/x": ""},
        {
            "data/.wh.deleted": "",
            "data/replaced": FOLDER,
            "data/replaced/.wh..wh..opq": "",
            "data/replaced/new": "",
            "data/was-folder": Symlink("kept"),
            f"data/{LONG}": "2",
            "data/link": HardLink(f"data/{LONG}"),
        },
        compression=compression,
    )
    script = "cd /data; find . ! -type d | sort; cat was-folder link; stat -c ' %h' link"
    assert crun(script, container_image=image).stdout.split() == [
        *(f"./{LONG}", "./kept", "./link", "./replaced/new", "./was-folder", "12", "2")
    ]


@pytest.mark.differs("enroot")
@pytest.mark.cluster(enroot={"conf": {"ENROOT_TEMP_PATH": "/var/tmp"}})
@pytest.mark.slow
def test_temp_path_may_be_on_the_nodes_overlay(crun, make_image):
    image = make_image({"data/a": "", "data/b": ""}, {"data/.wh.a": ""})
    assert crun("ls /data", container_image=image).stdout == "b\n"


def test_images_variables_win_unless_kept_and_the_locale_is_dropped(crun, make_image):
    image = make_image(Env=["A=image", "B=image", "C=two words", "PATH=/bin"])
    env = {"A": "host", "B": "host", "D": "host", "LANG": "C", "LC_ALL": "C"}
    script = 'echo "$A $B $C $D $PATH ${LANG-none} ${LC_ALL-none}"'
    assert (
        crun(script, container_image=image, env=env).stdout
        == "image image two words host /bin none none\n"
    )
    kept = crun(script, container_image=image, env=env, container_env=["B", "LC_ALL"])
    assert kept.stdout == "image host two words host /bin none C\n"


def test_working_directory_and_volumes(crun, make_image):
    image = make_image({"data": FOLDER}, WorkingDir="/work space", Volumes={"/data": {}})
    script = "pwd; touch /data/x; ! touch /x 2>/dev/null"
    assert crun(script, container_image=image, container_readonly=True).stdout == "/work space\n"


@pytest.fixture
def with_entrypoint(make_image):
    return make_image({"entry": ENTRYPOINT}, Entrypoint=["/entry"], Cmd=["false"])


def test_entrypoint_runs_once_per_node_and_only_when_asked(crun, with_entrypoint):
    script, image = "echo $FROM_ENTRYPOINT $(pwd -P) $(cat /runs 2>/dev/null)", with_entrypoint
    assert crun(script, container_image=image).stdout == "/\n"

    options = {"container_entrypoint": True, "container_env": "SEED", "env": {"SEED": "7"}}
    quiet = crun(script, container_image=image, ntasks=2, **options)
    assert quiet.stdout == "yes, 7 /etc ran\n" * 2
    assert "starting up" not in quiet.stderr
    logged = crun("true", container_image=image, container_entrypoint_log=True, **options)
    assert "starting up" in logged.stderr


@pytest.mark.cluster(pyxis={"conf": {"execute_entrypoint": True, "sbatch_support": False}})
class TestSiteDefaults:
    def test_execute_entrypoint(self, crun, with_entrypoint):
        assert crun("cat /runs", container_image=with_entrypoint).stdout == "ran\n"
        assert crun("! ls /runs", container_image=with_entrypoint, no_container_entrypoint=True).ok

    def test_sbatch_support_off(self, sh):
        assert sh("srun --help").stdout.count("[pyxis]") == 16
        assert "[pyxis]" not in sh("sbatch --help; salloc --help").stdout


@pytest.mark.differs("pyxis")
def test_skipping_the_entrypoint_does_not_disable_it_for_good(crun, with_entrypoint, name):
    crun("true", container_image=with_entrypoint, container_name=name)
    later = crun("cat /runs", container_image=None, container_name=name, container_entrypoint=True)
    assert later.stdout == "ran\n"


def test_entrypoint_that_ignores_its_arguments(crun, make_image):
    image = make_image(Entrypoint=["sh", "-c", "echo my own way; exit 3"])
    stderr = crun("true", container_image=image, container_entrypoint=True, check=False).stderr
    assert "container start failed with error code: 3" in stderr
    assert "try using --no-container-entrypoint" in stderr
    assert "pyxis:     my own way" in stderr


def test_pytorch_image_gets_its_rendezvous(cluster, make_image):
    image = make_image(Env=["PYTORCH_VERSION=2"])
    script = "echo $RANK $LOCAL_RANK $WORLD_SIZE $MASTER_ADDR:$MASTER_PORT $OMP_NUM_THREADS"
    with cluster.salloc(nodes=2, ntasks_per_node=2) as job:
        lines = job.srun(["sh", "-c", script], container_image=image).stdout.splitlines()
    assert sorted(lines) == [f"{rank} {rank % 2} 4 cn1:{61000 + job.id} 1" for rank in range(4)]


@pytest.mark.differs("pyxis")
def test_pmi_socket_and_rank_reach_each_task(crun):
    script = "test -S /proc/self/fd/$PMI_FD; echo $PMI_RANK $SLURM_PROCID"
    assert sorted(crun(script, ntasks=2, mpi="pmi2").stdout.splitlines()) == ["0 0", "1 1"]


@pytest.mark.differs("enroot")
def test_image_for_another_architecture(crun, sh, make_image, nodes_stay_in_service):
    shell = bytearray(sh("cat /bin/busybox").stdout_bytes)
    shell[18] = 22  # the ELF header's machine: s390
    image = make_image({"bin/busybox": bytes(shell)})
    result = crun("true", container_image=image, check=False)
    assert "Exec format error" in result.stderr
    assert "not for this node's architecture" in result.stderr
