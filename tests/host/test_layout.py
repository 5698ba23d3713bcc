"""The host, the agent and the boot scripts agree on where things are in a node."""

import re
from pathlib import Path

from slxc import paths
from slxc.guest import coverage_hook, tracing
from slxc.guest.agent import layout
from slxc.guest.gpu import driver
from slxc.layout import LAYOUT
from slxc.services import all_services

OWN_PATH = r"/(?:etc|run|opt|usr/libexec|var/lib)/slxc\b"
# Back ends know nothing of what is in a node, and site and spec speak of the user's files.
EXEMPT = ("backends", "guest", "site", "spec")


def sources():
    found = {path: path.relative_to(paths.PACKAGE) for path in paths.PACKAGE.rglob("*.py")}
    return [path for path, inner in found.items() if inner.parts[0] not in EXEMPT]


def test_host_and_agent_spell_out_no_path_of_slxcs_own():
    files = [*sources(), *paths.PACKAGE.glob("guest/agent/*.py"), *paths.TEMPLATES.rglob("*.j2")]
    assert len(files) > 100
    assert [str(path) for path in files if re.search(OWN_PATH, path.read_text())] == []


def test_programs_that_cannot_afford_to_read_the_layout_agree_with_it():
    assert vars(LAYOUT) == layout.LAYOUT
    assert (LAYOUT.gpu_driver, LAYOUT.trace, LAYOUT.coverage) == (
        driver.DESCRIPTION,
        tracing._EVENTS,
        coverage_hook._COVERAGE,
    )


def test_every_script_that_is_named_exists():
    folders = [paths.PACKAGE / "guest/boot", paths.IMAGES / f"layers/base/root{LAYOUT.scripts}"]
    scripts = [path for folder in folders for path in folder.iterdir() if path.is_file()]
    callers = [*sources(), *paths.PACKAGE.glob("guest/agent/*.py"), *scripts]
    text = "".join(map(Path.read_text, [*callers, *paths.TEMPLATES.glob("runit/*")]))
    before_a_name = rf'{LAYOUT.scripts}/|(?:script|script_path|BootScript)\(\s*"'
    named = re.findall(rf"(?:{before_a_name})([\w.-]+)", text)
    assert "node-states" in named
    assert set(named) - {path.name for path in scripts} == {
        "python3",
        "toolbox",
    }  # a build adds them


def test_every_daemon_has_a_script_for_runit():
    daemons = [each.name for service in all_services() for each in service.daemons]
    assert sorted(set(daemons)) == sorted(path.name for path in paths.TEMPLATES.glob("runit/*"))


def test_no_package_compares_a_node_with_the_controllers_name():
    by_name = r'(?<!Role\.)\bCONTROLLER\b(?! = "controller)|"ctl"'
    naming = [path.name for path in sources() if re.search(by_name, path.read_text())]
    assert sorted(naming) == ["members.py", "migrations.py"]
