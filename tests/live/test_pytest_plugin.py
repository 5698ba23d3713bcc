"""The plugin, in somebody else's suite."""

import os

import pytest

from slxc.paths import cache_dir


@pytest.fixture(autouse=True)
def real_cache(monkeypatch):
    """pytester moves HOME, and the images would be built again."""
    monkeypatch.setenv("SLXC_CACHE_DIR", str(cache_dir("")))


@pytest.fixture
def suite(real_cache, pytester):
    return pytester


def test_unused_plugin_loads_nothing(suite):
    suite.makepyfile("""
        import sys, pytest

        @pytest.fixture
        def cluster():
            return "my own"

        def test_it(cluster):
            assert cluster == "my own"
            assert not {"docker", "pydantic", "slxc.cluster"} & sys.modules.keys()
    """)
    suite.runpytest_subprocess().assert_outcomes(passed=1)


def test_same_spec_shares_a_cluster_and_failure_shows_command_output_and_logs(suite, objects_of):
    suite.makefile(".toml", site="[[nodes]]\nnames = 'only'\ncpus = 3")
    suite.makepyfile("""
        import pytest

        def record(cluster):
            with open("names", "a") as file:
                print(cluster.name, file=file)

        def test_plain(cluster):
            record(cluster)
            assert cluster.srun(["printenv", "SLURM_CPUS_ON_NODE"], exclusive=True).stdout == "3\\n"

        @pytest.mark.cluster(slurm={"version": "24.11"})
        def test_default_spelled_out(slxc_cluster):
            record(slxc_cluster)
            slxc_cluster.srun(["sh", "-c", "echo $((6 * 7)) apples >&2; exit 3"])

        @pytest.mark.cluster(slurm={"conf": {"KillWait": 7}})
        def test_other(cluster):
            record(cluster)
            assert [node.name for node in cluster.nodes] == ["ctl", "only"]

        @pytest.mark.cluster(slurn={})
        def test_typo(cluster):
            pass
    """)
    result = suite.runpytest_subprocess("--slxc-file=site.toml")
    result.assert_outcomes(passed=2, failed=1, errors=1)
    for line in [
        "*user1@ctl$ srun -- sh -c 'echo $((6 * 7)) apples >&2; exit 3'",
        "*42 apples",
        "*End of the log of slurmd on only*",
        "*launch task StepId=*",
        "*slurn: unknown key. Did you mean `slurm`?",
    ]:
        result.stdout.fnmatch_lines([line])

    first, second, third = (suite.path / "names").read_text().split()
    assert first == second != third
    assert objects_of(first) == objects_of(third) == []


def test_next_run_removes_the_cluster_of_a_killed_run(suite, objects_of):
    suite.makepyfile(f"""
        import os

        def test_it(cluster):
            if not os.path.exists("name"):
                with open("name", "w") as file:
                    file.write(cluster.name)
                assert os.getpid() != {os.getpid()}
                os.kill(os.getpid(), 9)
    """)
    suite.runpytest_subprocess()
    name = (suite.path / "name").read_text()
    assert objects_of(name)
    suite.runpytest_subprocess().assert_outcomes(passed=1)
    assert objects_of(name) == []
