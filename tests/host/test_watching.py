"""Which saves `slxc watch` sees."""

import shutil
from concurrent.futures import Future
from threading import Thread

import pytest

from slxc import load_spec
from slxc.nodes.code import Code
from slxc.sandbox.watching import saves


@pytest.fixture
def save(tmp_path):
    """Writes a file, and returns the names of all that was reported up to it."""
    for name in ("one/hello.py", "tree/sub/x.c", "tests/test_it.py"):
        (tmp_path / name).parent.mkdir(parents=True)
        (tmp_path / name).touch()
    (tmp_path / "cluster.toml").write_text(
        "plugins = [{ source = 'one/hello.py' }, { source = 'tree', output = 'x.so' }]"
    )
    watching = saves(Code.of(load_spec(tmp_path / "cluster.toml")).sources, [tmp_path / "tests"])
    assert next(watching) == []

    def wait_for_one_of(paths, result):
        seen = set()
        while not seen & paths:
            seen.update(next(watching))
        result.set_result({each.name for each in seen})

    def save(name, *, reported_as=None):
        (tmp_path / name).write_text("saved")
        arguments = {tmp_path / (reported_as or name)}, (result := Future())
        Thread(target=wait_for_one_of, args=arguments, daemon=True).start()
        return result.result(timeout=30)

    return save


@pytest.mark.parametrize(
    ("folder", "file"), [("one", "hello.py"), ("tree", "x.c"), ("tree/sub", "x.c")]
)
def test_folder_that_is_made_anew_is_still_watched(save, tmp_path, folder, file):
    shutil.rmtree(tmp_path / folder)
    (tmp_path / folder).mkdir()
    save(f"{folder}/{file}", reported_as=folder)
    assert save(f"{folder}/{file}") == {file}


def test_folder_that_is_gone_for_a_while_is_watched_once_it_is_back(save, tmp_path):
    shutil.rmtree(tmp_path / "one")
    save("tests/test_it.py")
    (tmp_path / "one").mkdir()
    save("one/hello.py", reported_as="one")
    assert save("one/hello.py") == {"hello.py"}


def test_what_tests_write_beside_themselves_is_no_save(save, tmp_path):
    for name in ("tests/out.log", "tests/.coverage.host.1", "tree/.coverage.host.1"):
        (tmp_path / name).touch()
    assert save("tests/test_it.py") == {"test_it.py"}
