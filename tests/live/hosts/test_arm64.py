"""What depends on the processor, in the machine of scripts/emulated/machines/arm64.sh."""


def test_main_job_and_the_system_calls_of_a_container(slxc, name, main_job):
    slxc("up")
    assert main_job() == "/marker\n/marker\n"

    # Only the seccomp filter lets a user's root give a file away.
    script = """
        srun --container-image=debian --container-remap-root sh -ec '
            uname -m
            dpkg --install /opt/packages/hello.deb >/dev/null
            hello
            chown 12:34 /usr/bin/hello && echo given'
        srun --gpus=1 nvidia-smi -L | wc -l"""
    output = slxc("exec", "--", "sh", "-ec", script).stdout
    assert output.splitlines() == ["aarch64", "Hello, world!", "given", "1"]
