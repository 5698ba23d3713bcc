"""Where a crash is shown, and the tools that find its cause."""

import json
import re
import shutil
import subprocess
from pathlib import Path

import pytest

PLUGINS = Path(__file__).parents[2] / "scenarios/plugins"
FAULTY = {"source": PLUGINS / "faulty.c"}
PLACE = r"slurm_spank_user_init at \S+/faulty.c:45"


@pytest.mark.cluster(plugins=[FAULTY, {"source": PLUGINS / "fatal.py"}])
class TestOnOneCluster:
    @pytest.fixture(autouse=True)
    def _named(self, slxc, cluster):
        slxc.env["SLXC_CLUSTER"] = cluster.name

    def test_trace_watch_status_and_report_show_a_crash(self, slxc):
        command = ["--", "srun", "--fault=null", "true"]
        with slxc.start("trace", *command) as trace:
            table, errors = trace.communicate(timeout=60)
        assert trace.returncode != 0
        assert re.search("never returned +faulty user_init", table)
        with slxc.start("watch", *command, stderr=subprocess.STDOUT) as watch:
            watched = ""
            while "Waiting for a save" not in watched:
                watched += watch.stdout.readline() or pytest.fail(watched)
            watch.terminate()
        assert "Failed after" in watched
        slxc("report", "--output", "page.html")
        page = (slxc.folder / "page.html").read_text()
        in_json = json.loads(slxc("status", "--json").stdout)["crashes"][-1]
        for shown in (errors, watched, slxc("status").stdout, in_json, page):
            assert re.search(rf"(?s)died of SIGSEGV.*{PLACE}", shown)

    def test_breakpoint_in_python_gives_pdb(self, slxc, cluster):
        command = ["srun", "--nodes=2", "--pause", "printenv", "WORD"]
        typed = "p word\nword = 'one'\ncontinue\nword = 'two'\ncontinue\n"
        said = slxc("debug", "--", *command, input=typed).stdout
        assert re.search(r"(?s)fatal.py\(2\d\)task_init\(\).*\(Pdb\) 'before'", said)
        assert sorted(re.findall("one|two", said)) == ["one", "two"]

        unattended = cluster.login.run(command)
        assert unattended.stdout == "before\n" * 2
        assert "use `slxc debug`" in unattended.stderr

    @pytest.mark.slow
    @pytest.mark.parametrize(
        "function", ["choose", "slurm_spank_user_init", "slurm_spank_task_init"]
    )
    def test_gdb_stops_in_slurmstepd(self, slxc, cluster, function):
        # An option's callback runs before slurmd has answered srun, which waits for five seconds.
        pause = "shell sleep 20\n" if function == "choose" else ""
        typed = f"{pause}backtrace 1\nprint fault\ncontinue\nquit\n"
        command = ["srun", "--fault=none", "--export=NONE", "/bin/hostname"]
        done = slxc("debug", "--node", "cn2", "--break", function, "--", *command, input=typed)
        assert re.search(rf"#0 +{function} \(.*\)\s+at faulty.c:\d+", done.stdout)
        assert re.search(r"\$1 = ", done.stdout)
        assert "cn2\n" in done.stdout
        assert cluster.node("cn2").info.state.lower() != "down"

    @pytest.mark.slow
    def test_gdb_says_that_nothing_called_the_function(self, slxc):
        done = slxc("debug", "--break", "absent", "--", "srun", "echo", "ran", input="")
        assert "without a call of absent" in done.stdout
        assert "ran\n" in done.stdout

    def test_unknown_node(self, slxc):
        assert "`cn1`" in slxc.error("debug", "--node", "cm1", "--break", "f", "--", "srun", "true")


def test_finding_fails_its_test_and_gcov_counts_lines(suite):
    shutil.copy(FAULTY["source"], suite.path)
    suite.makepyfile(
        test_it="""
        import pytest

        plugin = {"source": "faulty.c", "sanitize": ["address", "undefined"]}
        pytestmark = pytest.mark.cluster(plugins=[plugin])

        def test_overflow(cluster):
            cluster.srun(["true"], fault="overflow")

        def test_heap(cluster):
            cluster.srun(["true"], fault="heap", check=False)

        def test_null(cluster):
            cluster.srun(["true"], fault="null")

        def test_none(cluster):
            step = cluster.srun(["env"], container_image="/srv/images/debian.sqsh")
            assert "asan" not in step.stdout.lower()
        """
    )
    result = suite.runpytest_subprocess("--slxc-gcov-report=out/c.info")
    result.assert_outcomes(passed=1, failed=3)
    result.stdout.re_match_lines(
        [
            r"_+ test_overflow _+",
            r".*faulty.c:51:\d+: .igned integer overflow",
            r"_+ test_heap _+",
            r".*heap-buffer-overflow|.*insufficient space",
            r"_+ test_null _+",
            r"-+ Crashes -+",
            rf".*{PLACE}",
            r"faulty.c: \d+ of \d+ lines \(\d+%\), missing 27-29, 35, 45, 47, 49, 59, 66$",
        ]
    )
    assert "\nDA:51,1\n" in (suite.path / "out/c.info").read_text()


@pytest.mark.slow
def test_sanitizers_in_slurmctld_and_commands(slxc, name, write):
    shutil.copytree(PLUGINS / "names", slxc.folder / "names")
    source = slxc.folder / "names/names.c"
    faults = """
        if (!xstrcmp(job->name, "abort")) abort();
        char *volatile text = strdup("x");
        free(text);
        if (!xstrcmp(job->name, "freed")) return *text;
        if (xstrcmp"""
    source.write_text(source.read_text().replace("\tif (xstrcmp", faults))
    plugin = (
        "[[plugins]]\ntype = 'job_submit'\nsource = 'names'\noutput = 'out/job_submit_names.so'\n"
    )
    write(plugin)
    slxc("up")
    slxc("exec", "--", "sbatch", "-J", "abort", "--wrap=true", status=1)
    assert re.search(r"(?s)slurmctld.*SIGABRT.*job_submit at \S+names.c:\d+", slxc("status").stdout)

    write(f"{plugin}sanitize = ['address']")
    slxc("up")
    slxc("exec", "--", "sbatch", "-J", "freed", "--wrap=true", status=1)
    assert re.search(r"(?s)heap-use-after-free.*names.c:\d+", slxc("status").stdout)

    write(plugin)
    slxc("up")
    slxc("exec", "--", "srun", "test", "!", "-e", "/etc/ld.so.preload")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("language", "kind"),
    [
        (language, kind)
        for language in ("c", "lua", "python")
        for kind in ("spank", "job_submit", "cli_filter")
        if (language, kind) != ("lua", "spank")
    ],
)
def test_new_plugin_passes_its_test(slxc, suite, language, kind):
    slxc.folder = suite.path
    slxc("plugin", "new", "My-first", "--language", language, "--type", kind)
    suite.runpytest_subprocess("--slxc-file=cluster.toml").assert_outcomes(passed=2)
    if language == "c":
        (entry,) = json.loads((suite.path / "compile_commands.json").read_text())
        compiled = subprocess.run([*entry["arguments"], "-Werror", "-fsyntax-only"], cwd=suite.path)
        assert compiled.returncode == 0
