"""Editing a plugin while its cluster runs."""

import json
import os
import shutil
import signal
import subprocess
import tarfile
from pathlib import Path

import pytest

import slxc as api

ROOT = Path(__file__).parents[2]
PLUGINS = ROOT / "scenarios/plugins"
HELLO = """
from slxc.guest.spank import Plugin

class Hello(Plugin):
    def init_post_opt(self, spank):
        if spank.context == "local":
            print("srun WORD", flush=True)

    def task_init(self, spank):
        spank.setenv("HELLO", "task WORD")
"""


def edit(path, old, new):
    """As many editors save: a new file, here a private one, takes the old one's place."""
    text = path.read_text()
    assert old in text
    (temporary := path.with_name(f"{path.name}~")).write_text(text.replace(old, new))
    temporary.chmod(0o600 if path.name == "hello.py" else 0o644)
    temporary.replace(path)


def daemons(cluster):
    script = ["cat", "/run/slxc/supervise.slurmd/pid", "/run/slxc/supervise.slurmctld/pid"]
    return {node.name: node.run(script, user="root", check=False).stdout for node in cluster.nodes}


@pytest.fixture
def folder(slxc):
    """A private one, with a blank in its name, that holds hello.py."""
    (folder := slxc.folder / "my plugins").mkdir(0o700)
    (folder / "hello.py").write_text(HELLO.replace("WORD", "one"))
    return folder


@pytest.fixture
def checkout(slxc):
    """Makes the command run from a copy of this one, which a test may edit."""
    copy = slxc.folder / "checkout"
    for part in ("slxc", "images", "templates"):
        shutil.copytree(ROOT / part, copy / part)
    slxc.env["PYTHONPATH"] = str(copy)
    return copy


@pytest.mark.parametrize("backend", ["docker", pytest.param("lxd", marks=pytest.mark.slow)])
def test_python_edits_take_effect_at_the_next_step(slxc, name, folder, checkout, backend):
    guest, hello = checkout / "slxc/guest", folder / "hello.py"
    pyxis = shutil.copytree(guest / "pyxis", folder / "pyxis")
    (slxc.folder / "cluster.toml").write_text(
        '[pyxis]\nsource = "my plugins/pyxis"\n[[plugins]]\nsource = "my plugins/hello.py"'
    )
    assert "takes `slxc reload`" not in slxc("up", "--backend", backend).stderr
    cluster = api.attach(name)
    before = daemons(cluster)

    def step(variable, **options):
        return cluster.srun(["printenv", variable], nodes=2, **options)

    for old, new in [("one", "two"), ("two", "six")]:  # of one size, and within a second
        edit(hello, old, new)
        assert step("HELLO").stdout == f"srun {new}\n" + f"task {new}\n" * 2

    container = {"container_image": "/srv/images/debian.sqsh"}
    edit(pyxis / "entry.py", "    return environ\n", "    return environ | {'MINE': 'yes'}\n")
    assert step("MINE", **container).stdout.endswith("yes\nyes\n")

    (guest / "enroot/novelty.py").write_text("VARIABLES = [('NEW', 'module')]")
    addition = "    from slxc.guest.enroot.novelty import VARIABLES\n"
    addition += "    container.variables += VARIABLES\n    run_hooks(container)\n"
    edit(guest / "enroot/start.py", "    run_hooks(container)\n", addition)
    assert step("NEW", **container).stdout.endswith("module\nmodule\n")
    assert daemons(cluster) == before

    for broken in (hello, guest / "spank/bridge.py"):
        edit(broken, "import Plugin", "import Plugin(")
        failed = step("HELLO", check=False)
        assert not failed.ok
        assert f'{broken.name}", line' in failed.stderr
        assert "SyntaxError" in failed.stderr
        cluster.node("cn1").stop_daemon("slurmd")
        cluster.node("cn1").start_daemon("slurmd")
        edit(broken, "import Plugin(", "import Plugin")

    cluster.node("cn2").stop()
    edit(hello, "six", "zig")
    slxc("up", "--backend", backend)
    edit(hello, "zig", "end")
    assert step("HELLO").stdout == "srun end\n" + "task end\n" * 2
    assert not (folder / "__pycache__").exists()


@pytest.mark.slow
def test_reload_rebuilds_what_changed_and_restarts_what_has_loaded_it(slxc, name, folder):
    shutil.copytree(PLUGINS, folder, dirs_exist_ok=True)
    files_before = sorted(folder.rglob("*"))
    (folder / "cluster.toml").write_text(
        """
        plugins = [
            { source = "hello.py" },
            { source = "stamp.c" },
            { type = "job_submit", source = "job_submit.lua" },
            { type = "job_submit", source = "names", output = "out/job_submit_names.so" },
        ]"""
    )
    slxc("up", "--file", folder / "cluster.toml")
    (folder / "cluster.toml").unlink()
    cluster = api.attach(name)

    def reload():
        before = daemons(cluster)
        said = slxc("reload").stdout
        return said, sorted(node for node, pid in daemons(cluster).items() if pid != before[node])

    def stamp():
        return cluster.srun(["printenv", "STAMP"], nodes=2, stamp="x").stdout.splitlines()[1:]

    def refusal(**options):
        return cluster.srun(["true"], check=False, **options).stderr

    assert reload() == ("Nothing to reload\n", [])
    edit(folder / "hello.py", "one", "two")
    assert reload() == ("Reloaded hello.py\n", [])

    running = cluster.sbatch("until [ -e go ]; do sleep 0.1; done; echo survived")
    running.wait_until_running()
    edit(folder / "stamp.c", "first", "second")
    assert reload() == ("Reloaded stamp.c; restarted slurmd on cn[1-2]\n", ["cn1", "cn2"])
    assert stamp() == ["second x"] * 2
    assert "slurmd has the second build" in cluster.node("cn2").log("slurmd")

    edit(folder / "stamp.c", '"second"', "third")
    assert "stamp.c:" in (message := slxc.error("reload"))
    assert "keep their last good build" in message
    assert stamp() == ["second x"] * 2
    edit(folder / "stamp.c", "third", '"second"')

    for old, new in [("60", "30"), ("30", "20")]:
        edit(folder / "job_submit.lua", old, new)
        cluster.reload()
        assert f"at most {new} minutes" in refusal(time=40)
    edit(folder / "job_submit.lua", "local", "lokal")
    assert "job_submit.lua:2:" in slxc.error("reload")
    edit(folder / "job_submit.lua", "lokal MOST_MINUTES = 20", "local MOST_MINUTES = 10")
    edit(folder / "job_submit.lua", "job_modify", "job_change")
    assert "to define slurm_job_modify" in slxc.error("reload")
    edit(folder / "job_submit.lua", "job_change", "job_modify")
    assert reload() == ("Reloaded job_submit.lua\n", [])

    edit(folder / "hello.py", "class Hello", "raise SystemExit(0)\nclass Hello")
    assert "SystemExit" in slxc.error("reload")
    edit(folder / "hello.py", "raise SystemExit(0)\n", "")

    edit(folder / "names/names.c", "another", "a nicer")
    assert reload() == ("Reloaded names; restarted slurmctld on ctl\n", ["ctl"])
    assert "choose a nicer name" in refusal(job_name="forbidden")
    cluster.controller.run(["touch", "go"])
    assert running.wait().stdout == "survived\n"

    prolog = "    def job_prolog(self, spank):\n        open('/shared/prolog', 'w').close()\n\n"
    edit(folder / "hello.py", "    def task_init", f"{prolog}    def task_init")
    assert "job_prolog is new, and runs only after `slxc reload`" in refusal()
    cluster.node("cn2").stop()
    assert "left for `slxc up`: cn2" in slxc("reload").stderr
    cluster.node("cn2").start()
    assert reload() == ("Reloaded hello.py; restarted slurmd on cn2\n", ["cn2"])
    assert cluster.srun(["ls", "/shared/prolog"]).stderr == ""
    assert sorted(folder.rglob("*")) == files_before


def test_library_that_was_built_on_the_host_is_built_again(slxc, folder):
    shutil.copy(PLUGINS / "stamp.c", folder)
    (folder / "Makefile").write_text(
        "stamp.so: stamp.so.1\n\tcp $< $@\nstamp.so.1: stamp.c\n\tcc -shared -fPIC -o $@ $<\n"
    )
    shutil.copy("/bin/true", folder / "stamp.so.1")
    (slxc.folder / "cluster.toml").write_text(
        "plugins = [{ source = 'my plugins', output = 'stamp.so' }]"
    )
    with tarfile.open(slxc.folder / slxc("plugin", "package", "stamp").stdout.split()[1]) as made:
        assert b"first" in made.extractfile("usr/lib/slxc/stamp/spank_stamp.so").read()


def test_watch_reloads_and_runs_at_each_save(slxc, name, folder):
    shutil.copy(PLUGINS / "stamp.c", folder)
    test = slxc.folder / "test_it.py"
    test.write_text(
        f"def test_it(cluster):\n    assert cluster.name == {name!r}\n"
        "    assert 'task one' in cluster.srun(['printenv', 'HELLO']).stdout"
    )
    plugins = "plugins = [{ source = 'my plugins/hello.py' }, { source = 'my plugins/stamp.c' }]"
    (slxc.folder / "cluster.toml").write_text(plugins)
    slxc("up")
    command = ["--", "srun", "--stamp=x", "printenv", "STAMP"]
    with slxc.start("watch", "-s", test.name, *command, stderr=subprocess.STDOUT) as watch:

        def round():
            lines = []
            while "Waiting for a save" not in (line := watch.stdout.readline()):
                assert line, lines
                lines.append(line)
            return "".join([*lines, line])

        try:
            assert "first x" in (said := round())
            assert "1 passed" in said
            edit(folder / "stamp.c", '"first"', "oops")
            assert "error: could not build stamp.c" in round()
            (folder / "unrelated.txt").touch()
            edit(folder / "stamp.c", "oops", '"second"')
            assert "Saved: my plugins/stamp.c\n" in (said := round())
            assert "second x" in said
            edit(folder / "hello.py", "one", "two")
            assert "1 failed" in round()
            edit(test, "task one", "task two")
            assert "\nPassed after" in round()
        finally:
            watch.send_signal(signal.SIGINT)
        assert "Traceback" not in watch.stdout.read()


@pytest.mark.cluster(
    plugins=[{"source": PLUGINS / "flaky.py", "required": False}, {"source": PLUGINS / "stamp.c"}]
)
class TestTrace:
    @pytest.fixture
    def events(self, slxc, cluster):
        def trace(*command, status=0):
            done = slxc("trace", "--name", cluster.name, "--json", "--", *command, status=status)
            return json.loads(done.stdout)

        return trace

    def test_one_timeline_has_every_node_and_the_runtime(self, cluster, events):
        other = cluster.sbatch("while srun true; do :; done")
        other.wait_until_running()
        found = events("srun", "-N2", "--container-image=/srv/images/debian.sqsh", "true")
        other.cancel()

        assert len({each["job"] for each in found} - {""}) == 1
        assert [each["start_ms"] for each in found] == sorted(each["start_ms"] for each in found)
        assert {each["result"] for each in found} == {"ok"}
        keys = ("node", "process", "uid", "context", "plugin", "callback", "phase")
        seen = {tuple(each[key] for key in keys) for each in found}
        assert ("ctl", "srun", 1001, "local", "pyxis", "init", "") in seen
        for node in ("cn1", "cn2"):
            assert (node, "slurmstepd", 0, "remote", "pyxis", "exit", "") in seen
            in_task = (node, "slurmstepd", 1001, "remote")
            assert (*in_task, "stamp", "task_init", "") in seen
            for phase in ("create the container", "hook 10-shadow.sh", "enter the container"):
                assert (*in_task, "pyxis", "task_init", phase) in seen
        assert not cluster.node("cn1").host.file("/run/slxc/trace").exists

    def test_failures_are_shown_where_they_happened(self, events):
        options = ["--export=FLAKY=1", "--container-image=/absent.sqsh"]
        found = events("srun", *options, "/bin/true", status=1)
        failed = [
            (e["plugin"], e["callback"], e["phase"]) for e in found if e["result"] == "failed"
        ]
        assert failed == [
            ("flaky", "user_init", ""),
            ("flaky", "task_init", ""),
            ("pyxis", "task_init", ""),
            ("pyxis", "task_init", "create the container"),
        ]

    def test_table_follows_the_output(self, slxc, cluster):
        said = slxc("trace", "--name", cluster.name, "srun", "echo", "hi").stdout.splitlines()
        assert said[0] == "hi"
        assert said[1].split()[:3] == ["MS", "TOOK", "NODE"]
        assert said[2].split()[-5:] == ["1001", "local", "ok", "flaky", "init"]


@pytest.mark.parametrize("branches", [[], pytest.param(["--cov-branch"], marks=pytest.mark.slow)])
def test_coverage_counts_what_ran_in_nodes(suite, branches):
    shutil.copy(PLUGINS / "greet.py", suite.path)
    suite.makepyfile(
        test_it="""
        import pytest

        @pytest.mark.cluster(plugins=[{"source": "greet.py", "args": ["Hi"]}])
        def test_it(cluster):
            cluster.srun(["true"], greet="Ada", container_image="/srv/images/debian.sqsh")
        """
    )
    options = ["--cov=.", "--cov=slxc.guest.pyxis", "--cov-report=json", *branches]
    suite.runpytest_subprocess(*options).assert_outcomes(passed=1)
    files = json.loads((suite.path / "coverage.json").read_text())["files"]

    def missing(path):
        lines = (suite.path / path).read_text().split("\n")
        return [lines[number - 1].strip() for number in files[path]["missing_lines"]]

    assert missing("greet.py") == [
        'raise SpankError(f"{name} is not a name")',
        'raise LookupError("a bug in the plugin")',
    ]
    if branches:
        assert len(files["greet.py"]["missing_branches"]) == 2
    by_name = {os.path.basename(path): path for path in files}
    assert "seccomp.install()" not in missing(by_name["entry.py"])  # ran inside the container
    assert "class ContainerStep:" not in missing(by_name["step.py"])  # was imported in a thread
    assert files[by_name["epilog.py"]]["executed_lines"] == []
    assert not [path for path in files if "/enroot/" in path]
