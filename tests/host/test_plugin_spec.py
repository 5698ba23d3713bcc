"""[[plugins]], [slurm] source, and what a cluster remembers of them."""

import json
import os

import pytest
import yaml

from slxc import SlxcError, load_spec
from slxc.backends import ClusterState
from slxc.errors import excerpt
from slxc.sandbox.sources import MAX_SIZE, sources_in
from slxc.state.record import record_in
from slxc.state.recording import differences, record_of, spec_of


@pytest.fixture
def load(tmp_path):
    in_folders = ("tree/configure", "policy/job_submit.lua", "json/__init__.py")
    packages = ("project/src/mine/__init__.py", "project/tests/__init__.py")
    for name in ("a.py", "spank_b.c", "rules.lua", "more.lua", *in_folders, *packages):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text("pass\n")
    (tmp_path / "tree/META").write_text("  Name:\tslurm\r\n  Major:\t25\r\n  Minor:\t5\r\n")

    def load(text):
        (tmp_path / "cluster.toml").write_text(text)
        return load_spec(tmp_path / "cluster.toml")

    return load


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ("source = 'rules.lua'", 'plugins.type: must be "job_submit" or "cli_filter"'),
        ("source = 'a.py'\nsanitize = ['address']", "line 3: plugins.sanitize: has no use"),
        ("source = 'spank_b.c'\nsanitize = ['thread']", 'must be "address" or "undefined"'),
        ("source = 'policy'", 'For its job_submit.lua, write type = "job_submit"'),
        ("source = 'policy'\ntype = 'job_submit'\nsanitize = ['address']", "a plugin in Lua"),
        ("source = 'json'", "'json' cannot name a plugin's package"),
        ("source = 'a.py'\ntype = 'jobsubmit'", 'line 3: plugins.type: must be "spank"'),
        ("source = 'a.py'\nbuild = 'make'", "line 3: plugins.build: has no use"),
        ("source = 'a.py'\nrequired = 'no'", "line 3: plugins.required: must be true or false"),
        ("source = 'a.py'\noptional = true", "Write required = false"),
        (
            "source = 'spank_b.c'\ntype = 'cli_filter'\nargs = ['x']",
            "line 4: plugins.args: belongs",
        ),
        ("source = 'tree'", "line 1: plugins.output: is missing"),
        ("source = 'tree'\noutput = '../x.so'", "line 3: plugins.output: '../x.so' is not"),
        ("source = 'tree'\noutput = 'a b.so'", "line 3: plugins.output: 'a b.so' is not"),
        ("source = 'tree'\noutput = 'spank_pyxis.so'", 'or set source = "none" under [pyxis]'),
        (
            "source = 'rules.lua'\ntype = 'job_submit'\n"
            "[[plugins]]\nsource = 'more.lua'\ntype = 'job_submit'",
            "line 5: plugins.source: is a second job_submit script",
        ),
    ],
)
def test_plugin_that_cannot_work(load, keys, message):
    with pytest.raises(SlxcError) as error:
        load(f"[[plugins]]\n{keys}")
    assert message in str(error.value)


@pytest.mark.parametrize("own", ["'throttle, lua'", "['job_submit/throttle', 'lua']"])
def test_plugins_join_those_of_slurm_conf(load, own):
    spec = load(
        f"""
        slurm.conf.jobsubmitplugins = {own}
        plugins = [
            {{ source = "tree", type = "job_submit", output = "./out/job_submit_x.so" }},
            {{ source = "rules.lua", type = "job_submit" }},
            {{ source = "more.lua", type = "cli_filter" }},
            {{ source = "spank_b.c" }},
        ]"""
    )
    assert spec.slurm_settings == {"JobSubmitPlugins": "throttle,lua,x", "CliFilterPlugins": "lua"}
    assert spec.plugins[-1].name == "b"


@pytest.mark.parametrize(
    ("keys", "language", "name"),
    [
        ("source = 'policy'\ntype = 'job_submit'", "Lua", "lua"),
        ("source = 'policy'\ntype = 'job_submit'\noutput = 'x.so'", "C", "x"),
        ("source = 'project'", "Python", "mine"),
        ("source = 'project/src/mine/.'\ntype = 'cli_filter'", "Python", "mine"),
        ("source = 'project'\noutput = 'x.so'", "C", "x"),
    ],
)
def test_what_a_folder_holds_gives_its_language(load, keys, language, name):
    (plugin,) = load(f"[[plugins]]\n{keys}").plugins
    assert (plugin.language, plugin.name) == (language, name)


def test_record_gives_the_spec_back(load):
    spec = load(
        """
        plugins = [{ source = "a.py", args = ["x"] }]
        files = [{ source = "tree", target = "/opt/x", nodes = "cn1" }]
        pyxis.conf.container_scope = "job"
        services = { accounting = true, htcondor = true }
        nodes = [{ names = "cn[1-3]", docker = true, gpus = [{ mig = ["3g.40gb"] }, {}] }]
        """
    )
    stored = record_in(ClusterState("dev", 3, None, record_of(spec).text(), {}))
    assert spec_of(stored, "dev", with_files=True).model_dump() == spec.model_dump()


def test_excerpt_keeps_the_line_that_names_the_cause():
    tried = [f"\tno file '{number}.lua'" for number in range(30)]
    text = "\n".join(["starting", "error: x.lua:1: module 'y' not found:", *tried])
    assert excerpt(text, 2).splitlines() == [
        "error: x.lua:1: module 'y' not found:",
        "...",
        *tried[-2:],
    ]
    assert excerpt("\n".join(tried), 2).splitlines() == tried[-2:]


def test_source_tree_chooses_the_debian_of_its_time(load):
    slurm = load("slurm.source = 'tree'").slurm
    assert (slurm.release, slurm.packaged_release) == ("25.05", "24.11")


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ("source = '.'", "is not a source tree of Slurm"),
        ("source = 'tree'\nversion = '24.11'", "line 3: slurm.version: is not that of the source"),
        ("configure = ['--x']", "line 2: slurm.configure: needs a source"),
    ],
)
def test_source_that_cannot_work(load, keys, message):
    with pytest.raises(SlxcError, match=message):
        load(f"[slurm]\n{keys}")


def test_tree_that_was_built_in_place(load, tmp_path):
    (tmp_path / "tree/config.status").touch()
    with pytest.raises(SlxcError, match="make distclean"):
        load("slurm.source = 'tree'")


def test_edited_or_moved_plugin_is_the_same_and_another_is_not(load, tmp_path):
    made = record_of(load("[[plugins]]\nsource = 'a.py'"))
    (tmp_path / "tree/a.py").write_text("pass\n")
    assert not differences(made, record_of(load("[[plugins]]\nsource = 'tree/a.py'")))
    for path in ("a.py", "tree/a.py"):
        (tmp_path / path).write_text("edited\n")
    assert not differences(made, record_of(load("[[plugins]]\nsource = 'a.py'")))
    assert differences(made, record_of(load("[[plugins]]\nsource = 'tree/a.py'"))) == {"plugins"}


def test_cluster_whose_record_has_no_sources_is_recognised(load, tmp_path):
    (tmp_path / "a.py").chmod(0o644)
    stored = {
        "hostnames": ["ctl", "cn1", "cn2"],
        "services": {},
        "settings": {"plugins": [{"args": ["Hi"]}]},
        "contents": {"plugins": ["4b26f35e236af961"], "pyxis": None, "enroot": None, "files": []},
    }
    old = record_in(ClusterState("old", 1, None, json.dumps(stored), {}))
    spec = load("[[plugins]]\nsource = 'a.py'\nargs = ['Hi']")
    assert not differences(old, record_of(spec))
    (tmp_path / "a.py").write_text("edited\n")
    assert differences(old, record_of(spec)) == {"plugins"}


def test_folder_is_taken_without_what_tools_leave_in_it(tmp_path):
    litter = (".git/HEAD", "x.o", ".x.c.swp", "x.c~", "#x.c#", "out/x.so")
    for name in ("x.c", "sub/y.h", *litter):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch(0o600)
    found = sources_in(tmp_path, "/p", without=["out/x.so"])
    assert [(each.path, each.mode) for each in found] == [("/p/sub/y.h", 0o644), ("/p/x.c", 0o644)]

    os.truncate(tmp_path / "x.c", MAX_SIZE + 1)
    with pytest.raises(SlxcError, match="more than the limit of 256 MiB"):
        sources_in(tmp_path, "/p")


def test_link_out_of_a_folder_is_followed_but_not_in_a_circle(tmp_path):
    for name in ("plugin/src/x.c", "common/y.h"):
        (tmp_path / name).parent.mkdir(parents=True)
        (tmp_path / name).touch()
    links = {"plugin/inc": "../common", "plugin/up": "..", "plugin/own": "src", "common/me": "."}
    for link, end in links.items():
        (tmp_path / link).symlink_to(end)
    assert {each.path: each.link for each in sources_in(tmp_path / "plugin", "/p")} == {
        "/p/inc/me": ".",
        "/p/inc/y.h": None,
        "/p/own": "src",
        "/p/src/x.c": None,
        "/p/up": "..",
    }


def test_package_of_a_name_that_two_plugins_have(slxc):
    for kind in ("job_submit", "cli_filter"):
        (slxc.folder / f"{kind}.lua").touch()
        with open(slxc.folder / "cluster.toml", "a") as file:
            file.write(f"[[plugins]]\nsource = '{kind}.lua'\ntype = '{kind}'\n")
    assert "job_submit.lua or cli_filter.lua" in slxc.error("plugin", "package", "lua")


@pytest.mark.parametrize(
    "name", ["a b", "../up", "9lives", "x" * 41, "random", "requests", "slxc", "pyxis", "test_x"]
)
def test_new_plugin_needs_a_usable_name(slxc, name):
    assert "name" in slxc.error("plugin", "new", name)
    assert not list(slxc.folder.iterdir())


def test_new_plugin_overwrites_nothing(slxc):
    (slxc.folder / "test_my_plugin.py").write_text("mine")
    assert "test_my_plugin.py exists" in slxc.error("plugin", "new", "My-plugin")
    assert [path.read_text() for path in slxc.folder.iterdir()] == ["mine"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--language", "lua"], "no SPANK plugin in Lua"),
        (["--language", "pyton"], "`python`"),
        (["--type", "job-submit"], "`job_submit`"),
    ],
)
def test_new_plugin_needs_a_language_and_type_that_exist(slxc, options, message):
    assert message in slxc.error("plugin", "new", "x", *options)
    assert not list(slxc.folder.iterdir())


def test_new_plugin_has_a_cluster_file_unless_there_is_one(slxc):
    slxc("plugin", "new", "on.lua", "--type", "job_submit")
    (plugin,) = load_spec(slxc.folder / "cluster.toml").plugins
    assert (plugin.source.name, plugin.type) == ("on.lua", "job_submit")
    workflow = yaml.safe_load((slxc.folder / ".github/workflows/on.yml").read_text())
    assert workflow["name"] == "on"
    assert workflow["jobs"]["test"]["steps"][-1]["run"].endswith("}} test_on.py")

    said = slxc("plugin", "new", "second", "--type", "cli_filter").stdout
    assert said.endswith('[[plugins]]\ntype = "cli_filter"\nsource = "second.py"\n')
    assert len(load_spec(slxc.folder / "cluster.toml").plugins) == 1
