"""The plugin, in somebody else's suite."""

import os
from pathlib import Path

import pytest


def report_of(test, result):
    (line,) = [each for each in result.outlines if each.startswith("slxc wrote") and test in each]
    return Path(line.rpartition(": ")[2]).read_text()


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

    page = report_of("test_default_spelled_out", result)
    assert '"name": "sh"' in page
    assert '"name": "printenv"' not in page

    first, second, third = (suite.path / "names").read_text().split()
    assert first == second != third
    assert objects_of(first) == objects_of(third) == []


@pytest.mark.slow
def test_workers_send_reports_home_and_a_report_that_fails_hides_nothing(suite):
    suite.makepyfile("""
        import pytest

        @pytest.mark.parametrize("word", ["../<b>"])
        def test_killed(cluster, word):
            cluster.srun(["true"], job_name="before-the-end")
            cluster.faults.kill("ctl")
            assert word == "its own failure"

        def test_unreported(cluster, monkeypatch):
            monkeypatch.setattr("slxc.testing.failure.page_of", lambda report: 1 / 0)
            assert "apples" == "pears"
    """)
    result = suite.runpytest_subprocess("-n1")
    result.assert_outcomes(failed=2)
    page = report_of("test_killed", result)
    assert "before-the-end" in page
    assert "ctl killed" in page
    result.stdout.fnmatch_lines(
        ["E * assert 'apples' == 'pears'", "*slxc could not write a report*", "division by zero"]
    )


def test_options_repeat_tests_but_for_what_a_marker_sets(suite):
    suite.makepyfile("""
        import pytest

        def test_free(cluster): pass

        @pytest.mark.cluster(slurm={"version": "24.11"})
        def test_release(cluster): pass

        @pytest.mark.cluster(backend="lxd", slurm={"conf": {}})
        def test_backend(slxc_cluster): pass

        def test_none(): pass
    """)
    options = ["--slxc-slurm=22.05,26.05", "--slxc-backend=docker", "--slxc-backend=lxd"]
    lines = suite.runpytest_subprocess("--collect-only", "-q", *options).outlines
    assert [line.partition("::test_")[2] for line in lines if "::" in line] == [
        *("free[docker-22.05]", "free[docker-26.05]", "free[lxd-22.05]", "free[lxd-26.05]"),
        *("release[docker]", "release[lxd]", "backend[22.05]", "backend[26.05]", "none"),
    ]
    mistaken = suite.runpytest_subprocess("--slxc-slurm=23.05")
    mistaken.stderr.fnmatch_lines(["*slxc has no Slurm 23.05. Choose from 22.05*"])


@pytest.mark.slow
def test_each_repeat_gets_its_own_cluster_and_the_last_one_is_removed_first(suite):
    suite.makepyfile("""
        import pytest, slxc

        earlier = []

        def test_it(cluster, request):
            in_docker = cluster.controller.host.file("/.dockerenv").exists
            assert request.node.name == f"test_it[{'docker' if in_docker else 'lxd'}]"
            for name in earlier:
                with pytest.raises(slxc.SlxcError, match="there is no cluster"):
                    slxc.attach(name)
            earlier.append(cluster.name)
    """)
    suite.runpytest_subprocess("--slxc-backend=docker,lxd").assert_outcomes(passed=2)


@pytest.mark.slow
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
