"""A Docker engine in a node, and HTCondor's Docker universe on it."""

from textwrap import dedent

import pytest
from gpu_probe import LIST_UUIDS, OPEN_EACH

IMAGE = "registry.test/debian"
pytestmark = [
    pytest.mark.slow,  # it builds a node image
    pytest.mark.cluster(
        slurm={"version": "24.11"},  # Debian 12 has no HTCondor, and Slurm has little part here
        nodes=[{"names": "cn1", "gpus": 2, "docker": True}],
        services={"htcondor": True},
    ),
]


@pytest.fixture
def docker_run(cluster):
    def run(options, script, **more):
        command = ["docker", "run", "--rm", *options.split(), IMAGE, "sh", "-c", script]
        return cluster.node("cn1").run(command, **more)

    return run


@pytest.fixture
def condor_submit(cluster, sh, name):
    """Runs a script as so many jobs of the Docker universe, and gives each one's words."""

    def submit(script, more="", count=1):
        description = f"""
            universe = docker
            docker_image = {IMAGE}
            executable = {name}.sh
            output = {name}.$(Process).out
            error = {name}.$(Process).err
            log = {name}.log
            should_transfer_files = yes
            transfer_output_files = ""
            request_memory = 256M
            {more}
            queue {count}\n"""
        sh(f"cat >{name}.sh; chmod +x {name}.sh", input=f"#!/bin/sh\n{dedent(script)}")
        sh(f"condor_submit - && condor_wait -echo -wait 90 {name}.log", input=description)
        return [sh(f"cat {name}.{job}.out").stdout.split() for job in range(count)]

    return submit


def test_pyxis_runs_an_image_of_the_nodes_engine(sh, crun, name):
    sh(f"docker run --name {name} {IMAGE} touch /made && docker commit {name} team/{name}", "cn1")
    assert crun("ls /made", container_image=f"dockerd://team/{name}").stdout == "/made\n"


def test_docker_container_reaches_the_cluster(sh, docker_run):
    controller = sh("getent hosts ctl").stdout.split()[0]
    assert docker_run("", f"bash -c ': </dev/tcp/{controller}/443'").ok


@pytest.mark.cgroups
@pytest.mark.cluster(services={"htcondor": False})  # under emulation it takes minutes to start
def test_docker_run_gives_the_gpus_that_it_names(docker_run, uuids):
    assert docker_run("--gpus all", LIST_UUIDS).stdout.split() == uuids
    second = docker_run("--gpus device=1", OPEN_EACH + LIST_UUIDS)
    assert second.stdout.split() == ["absent", "opened", uuids[1]]
    by_hand = docker_run("--gpus device=1 --volume /dev/nvidia0:/dev/nvidia0", OPEN_EACH)
    assert by_hand.stdout.split() == ["denied", "opened"]
    assert "7: unknown device" in docker_run("--gpus device=7", "true", check=False).stderr


def test_variable_alone_gives_gpus_only_under_nvidias_runtime(docker_run):
    asked = "--env NVIDIA_VISIBLE_DEVICES=0"
    assert docker_run(asked, OPEN_EACH).stdout.split() == ["absent", "absent"]
    assert docker_run(f"{asked} --runtime nvidia", OPEN_EACH).stdout.split() == ["opened", "absent"]


def test_two_jobs_at_once_each_get_their_own_gpu(condor_submit, sh, uuids):
    script = f"""
        date +%s; head -c 1G /dev/zero >large; sleep 5; date +%s
        id -u; id -G | tr ' ' ,
        {OPEN_EACH}
        {LIST_UUIDS}"""
    jobs = condor_submit(
        script, "request_gpus = 1\ngpus_minimum_memory = 8G\nrequest_disk = 1200M", count=2
    )

    assert max(int(job[0]) for job in jobs) < min(int(job[1]) for job in jobs)
    ids = sh("id -u; id -G | tr ' ' ,", "cn1").stdout.split()
    assert "," in ids[1]
    assert sorted(job[2:] for job in jobs) == [
        [*ids, "absent", "opened", uuids[1]],
        [*ids, "opened", "absent", uuids[0]],
    ]
    sh(
        'while [ -n "$(ls -A $(condor_config_val EXECUTE))" ]; do sleep 0.1; done',
        "cn1",
        timeout=30,
    )


@pytest.mark.parametrize(("asked", "opened"), [(0, 0), (1, 1)])
def test_job_cannot_take_gpus_by_its_environment_or_arguments(condor_submit, asked, opened):
    greedy = f"""
        request_gpus = {asked}
        environment = "CUDA_VISIBLE_DEVICES=0,1 NVIDIA_VISIBLE_DEVICES=all"
        arguments = -e CUDA_VISIBLE_DEVICES=0,1"""
    (seen,) = condor_submit(OPEN_EACH, greedy)
    assert (seen.count("opened"), len(seen)) == (opened, 2)


@pytest.mark.cluster(
    services={
        "htcondor": {
            "wrapper": {"source": "sites/condor-docker-wrapper.sh"},
            "conf": {"MACHINE_RESOURCE_GPUs": "0, 1"},
        }
    }
)
def test_sites_own_wrapper_with_gpus_by_index(condor_submit):
    script = f"echo $WRAPPED_BY $CUDA_VISIBLE_DEVICES {OPEN_EACH}"
    assert condor_submit(script, "request_gpus = 1") in (
        [["site", "0", "opened", "absent"]],
        [["site", "1", "absent", "opened"]],
    )


def test_services_return_when_the_node_restarts(cluster, condor_submit):
    cluster.node("cn1").stop()
    cluster.node("cn1").start()
    assert condor_submit("echo again") == [["again"]]
