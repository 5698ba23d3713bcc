"""A package installed in a named container is there for the job's later steps."""

import pytest

INSTALL = ["dpkg", "--install", "/opt/packages/hello.deb"]
OLD_KEY = pytest.mark.differs("pyxis")


def scoped(**conf):
    return pytest.mark.cluster(pyxis={"conf": conf})


JOB_SCOPE = [
    pytest.param(
        marks=[scoped(container_scope="job"), pytest.mark.cgroups], id="container_scope=job"
    ),
    pytest.param(marks=[scoped(epilog=1), OLD_KEY], id="epilog=1"),
]
GLOBAL_SCOPE = [
    pytest.param(id="default"),
    pytest.param(marks=scoped(container_scope="global"), id="container_scope=global"),
    pytest.param(marks=[scoped(epilog=0), OLD_KEY], id="epilog=0"),
]


@pytest.mark.parametrize((), JOB_SCOPE + GLOBAL_SCOPE)
def test_package_is_on_every_node_and_absent_from_an_unnamed_container(cluster, image, name):
    with cluster.salloc(nodes=2) as job:
        job.srun(INSTALL, container_image=image, container_name=name, container_remap_root=True)

        greetings = job.srun(["sh", "-c", "echo $(hostname) $(hello)"], container_name=name).stdout
        assert sorted(greetings.splitlines()) == ["cn1 Hello, world!", "cn2 Hello, world!"]

        unnamed = job.srun(["sh", "-c", "command -v hello || echo absent"], container_image=image)
        assert unnamed.stdout == "absent\nabsent\n"


@pytest.mark.parametrize((), JOB_SCOPE)
def test_later_job_starts_fresh_and_the_epilog_leaves_nothing(cluster, image, name, data_path):
    with cluster.salloc(nodes=2) as job:
        job.srun(INSTALL, container_image=image, container_name=name, container_remap_root=True)
        assert data_path("cn1") == data_path("cn2") == [f"pyxis_{job.id}_{name}"]
    assert data_path("cn1") == data_path("cn2") == []

    with cluster.salloc(nodes=2) as later:
        without_image = later.srun(["hello"], container_name=name, check=False)
        assert f'"pyxis_{later.id}_{name}" does not exist' in without_image.stderr
        fresh = later.srun(["hello"], container_image=image, container_name=name, check=False)
        assert "hello: No such file or directory" in fresh.stderr
    assert cluster.controller.run(["sinfo", "-ho", "%T %N"]).stdout == "idle cn[1-2]\n"


@pytest.mark.parametrize((), GLOBAL_SCOPE)
def test_later_job_reuses_it(cluster, image, name):
    with cluster.salloc(nodes=2) as job:
        job.srun(INSTALL, container_image=image, container_name=name, container_remap_root=True)

    with cluster.salloc(nodes=2) as later:
        assert later.srun(["hello"], container_name=name).stdout == "Hello, world!\n" * 2


@scoped(container_scope="job")
def test_epilog_spares_the_containers_of_other_jobs(cluster, image, name, data_path):
    with cluster.salloc(nodelist="cn1") as long_job:
        long_job.srun(["touch", "/marker"], container_image=image, container_name=name)
        with cluster.salloc(nodelist="cn1") as short_job:
            short_job.srun(
                ["test", "!", "-e", "/marker"], container_image=image, container_name=name
            )
        assert data_path("cn1") == [f"pyxis_{long_job.id}_{name}"]


def test_another_user_does_not_see_it(crun, name):
    crun("touch /marker", container_name=name)
    assert not crun("ls /marker", container_name=name, user="user2", check=False).ok
