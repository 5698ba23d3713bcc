"""`up` and `reload` succeed only if Slurm has taken the change, and else take it back."""

import re
import shutil
import zipfile
from pathlib import Path

import pytest

import slxc as api

PLUGINS = Path(__file__).parents[2] / "scenarios/plugins"
SCRIPT = """\
local rules = require("rules")
function slurm_job_submit(job)
    if job.time_limit == slurm.NO_VAL or job.time_limit <= rules.most then return slurm.SUCCESS end
    slurm.log_user("at most %u minutes", rules.most)
    return slurm.ERROR
end
function slurm_job_modify() return slurm.SUCCESS end
"""
KEPT = "keeps its last good version"


@pytest.fixture
def save(slxc):
    def save(name, text):
        (path := slxc.folder / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)

    return save


def limit_in(cluster):
    refusal = cluster.srun(["true"], time=1000, check=False).stderr
    return int(re.search(r"at most (\d+) minutes", refusal)[1])


def slurmctld(cluster):
    return cluster.controller.run(["cat", "/run/slurmctld.pid"]).stdout


@pytest.mark.slow
@pytest.mark.parametrize("backend", ["docker", "lxd"])
def test_lua_and_slurm_conf_take_effect_or_are_taken_back(slxc, name, write, save):
    save("job_submit.lua", SCRIPT)
    save("modules/rules.lua", "return {most = 60}")
    keys = """
        plugins = [{ type = "job_submit", source = "job_submit.lua" }]
        files = [{ source = "modules", target = "/usr/local/share/lua/5.1" }]
        """
    write(keys)
    slxc("up")
    cluster = api.attach(name)
    running, before = cluster.sbatch("until [ -e go ]; do sleep 0.1; done"), slurmctld(cluster)

    save("job_submit.lua", f'require("absent")\n{SCRIPT}')
    for command in ("reload", "up"):
        message = slxc.error(command)
        assert "/etc/slurm/job_submit.lua:1: module 'absent' not found" in message
        assert KEPT in message
    assert cluster.controller.run(["cat", "/etc/slurm/job_submit.lua"]).stdout == SCRIPT
    save("job_submit.lua", SCRIPT)

    for command, most in [("reload", 50), ("up", 40), ("reload", 30)]:
        save("modules/rules.lua", f"return {{most = {most}}}")
        slxc(command)
        assert limit_in(cluster) == most
    assert slxc("reload").stdout == "Nothing to reload\n"
    save("modules/rules.lua", "return {most = 20\n= }")
    assert "rules.lua:2:" in slxc.error("reload")
    (slxc.folder / "modules/rules.lua").rename(slxc.folder / "modules/other.lua")
    assert "module 'rules' not found" in slxc.error("reload")
    (slxc.folder / "modules/other.lua").unlink()
    save("modules/rules.lua", "return {most = 30}")
    assert (limit_in(cluster), slurmctld(cluster)) == (30, before)
    assert cluster.sbatch("true").id == running.id + 2  # only the first job of `up` took an id

    write(f'{keys}slurm.conf.PriorityType = "priority/absent"')
    message = slxc.error("up")
    assert re.search(r"/etc/slurm/slurm.conf:\d+: PriorityType=priority/absent", message)
    assert "plugin name for priority/absent" in message
    assert KEPT in message
    cluster.controller.run(["touch", "go"])
    assert running.wait().ok
    write(keys)
    assert slxc("up", "--dry-run").stdout == "Nothing to change\n"


@pytest.mark.slow
@pytest.mark.parametrize("release", ["22.05", "24.11"])
def test_every_kind_of_plugin_and_setting(slxc, name, write, save, release):
    for file in ("stamp.c", "picky.c", "cli_filter.lua"):
        shutil.copy(PLUGINS / file, slxc.folder)
    shutil.copytree(PLUGINS / "names", slxc.folder / "names")
    save("policy/job_submit.lua", SCRIPT)
    save("policy/rules/init.lua", "return {most = 60}")
    keys = f"""
        slurm.version = "{release}"
        plugins = [
            {{ source = "stamp.c" }},
            {{ source = "picky.c", required = false }},
            {{ type = "cli_filter", source = "cli_filter.lua" }},
            {{ type = "job_submit", source = "policy" }},
            {{ type = "job_submit", source = "names", output = "out/job_submit_names.so" }},
        ]
        """
    write(keys)
    slxc("up")
    cluster = api.attach(name)

    def works():
        step = cluster.srun(["printenv", "STAMP"], nodes=2, stamp="x")
        return step.stdout == "first x\n" * 2 and limit_in(cluster) == 60

    in_srun = "if (spank_context() == S_CTX_LOCAL) return -1;"
    lacking = "extern int lacking;\nint *address = &lacking;\nSPANK_PLUGIN"
    for file, old, new, cause in [
        ("stamp.c", 'slurm_info("stamp', 'return -1; slurm_info("', "spank_stamp.so: init"),
        ("stamp.c", 'slurm_info("stamp', '__builtin_trap(); slurm_info("', "stamp.c:26"),
        ("stamp.c", "\tif (spank_context()", f"{in_srun} if (spank_context()", "srun: error"),
        ("picky.c", "SPANK_PLUGIN", lacking, "undefined symbol: lacking"),
        ("cli_filter.lua", "-- Gives", 'error("no") --', "cli_filter.lua:1: no"),
        (
            "names/names.c",
            "\treturn SLURM_SUCCESS;\n}\n\nvoid",
            "return -1;}\nvoid",
            "job_submit/names",
        ),
        ("policy/rules/init.lua", "return", "error('none') return", "rules/init.lua:1: none"),
    ]:
        good = (slxc.folder / file).read_text()
        assert old in good
        save(file, good.replace(old, new))
        message = slxc.error("reload")
        assert cause in message
        assert KEPT in message
        assert works()
        save(file, good)
        assert slxc("reload").stdout == "Nothing to reload\n"

    (slxc.folder / "policy/rules/init.lua").unlink()
    assert "module 'rules' not found" in slxc.error("reload")
    save("policy/rules.lua", "return {most = 60}")
    slxc("reload")

    for setting, cause in [
        ("slurm.conf.NoSuchKey = 1", r"slurm.conf.*\d+"),
        ('slurm.conf.TaskPlugin = "task/absent"', r"slurm.conf:\d+: TaskPlugin=task/absent"),
    ]:
        write(f"{keys}{setting}")
        message = slxc.error("up")
        assert re.search(cause, message)
        assert KEPT in message
        assert works()
    slxc("stop")
    slxc("start")
    assert works()


@pytest.mark.slow
def test_scripts_reach_configless_nodes_and_the_backup(slxc, name, write, save):
    shutil.copy(PLUGINS / "cli_filter.lua", slxc.folder)
    save("policy/job_submit.lua", SCRIPT)
    save("policy/rules.lua", "return {most = 60}")
    save("absent.conf", "optional /usr/lib/absent.so")
    write(
        """
        slurm.configless = true
        services.login = true
        controller.backup = true
        files = [{ source = "absent.conf", target = "/etc/slurm/plugstack.conf.d/" }]
        plugins = [
            { type = "cli_filter", source = "cli_filter.lua" },
            { type = "job_submit", source = "policy" },
        ]
        """
    )
    slxc("up")
    cluster, good = api.attach(name), (PLUGINS / "cli_filter.lua").read_text()
    comment = ["sh", "-c", "squeue -hj $SLURM_JOB_ID -o %k"]
    save("cli_filter.lua", good.replace("from the filter", "edited"))
    slxc("reload")
    assert cluster.srun(comment).stdout == "edited\n"
    save("cli_filter.lua", f"error('no')\n{good}")
    assert "cli_filter.lua:1: no" in slxc.error("reload")
    assert cluster.srun(comment).stdout == "edited\n"
    save("cli_filter.lua", good.replace("from the filter", "edited"))

    save("policy/rules.lua", "return {most = 50}")
    slxc("reload")
    cluster.login.run(["scontrol", "takeover"], user="root")
    assert limit_in(cluster) == 50


@pytest.mark.slow
def test_first_start_names_the_cause(slxc, write, save):
    paths = ";".join(f"/absent/{number}/?.lua" for number in range(30))
    save("job_submit.lua", f'package.path = "{paths}"\n{SCRIPT}')
    write('plugins = [{ type = "job_submit", source = "job_submit.lua" }]')
    assert "job_submit.lua:2: module 'rules' not found" in slxc.error("up")


@pytest.mark.slow
def test_python_package_with_requirements_is_live(slxc, name, write, save):
    def save_wheel(version, minutes):
        information = f"site_rules-{version}.dist-info"
        with zipfile.ZipFile(
            slxc.folder / f"limits/site_rules-{version}-py3-none-any.whl", "w"
        ) as wheel:
            wheel.writestr("site_rules.py", f"MINUTES = {minutes}")
            wheel.writestr(
                f"{information}/METADATA",
                f"Metadata-Version: 2.1\nName: site-rules\nVersion: {version}",
            )
            wheel.writestr(f"{information}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true")
            wheel.writestr(f"{information}/RECORD", "")
        save("limits/requirements.txt", f"--no-index\n--find-links .\nsite-rules=={version}")

    shutil.copytree(PLUGINS / "limits", slxc.folder / "limits")
    save("limits/rules.py", "from site_rules import MINUTES as MOST_MINUTES")
    save_wheel(1, 45)
    save("project/src/hello/__init__.py", "from .plugin import Hello")
    save("project/src/hello/words.py", "WORD = 'one'")
    save(
        "project/src/hello/plugin.py",
        "from slxc.guest.spank import Plugin\nfrom hello.words import WORD\n"
        "class Hello(Plugin):\n    def task_init(self, spank): spank.setenv('WORD', WORD)",
    )
    save("most", "1")
    write(
        """
        plugins = [{ type = "job_submit", source = "limits" }, { source = "project" }]
        files = [{ source = "most", target = "/etc/slurm/" }]
        """
    )
    slxc("up")
    cluster = api.attach(name)
    assert limit_in(cluster) == 45
    save_wheel(2, 44)
    cluster.reload()
    assert limit_in(cluster) == 44

    before = slurmctld(cluster)
    for most, word in [(30, "two"), (20, "six")]:
        save("limits/rules.py", f"MOST_MINUTES = {most}")
        save("project/src/hello/words.py", f"WORD = '{word}'")
        assert limit_in(cluster) == most
        assert cluster.srun(["printenv", "WORD"]).stdout == f"{word}\n"
    save("limits/rules.py", "MOST_MINUTES = (")
    assert 'rules.py", line 1' in cluster.srun(["true"], check=False).stderr
    assert 'rules.py", line 1' in slxc.error("reload")
    save("limits/rules.py", "MOST_MINUTES = 10")
    assert (limit_in(cluster), slurmctld(cluster)) == (10, before)

    save("limits/rules.py", "MOST_MINUTES = int(open('/etc/slurm/most').read())")
    for most in (9, 8):
        save("most", str(most))
        slxc("reload")
        assert limit_in(cluster) == most

    save("limits/requirements.txt", "--no-index\nabsent")
    assert "No matching distribution found for absent" in slxc.error("reload")
