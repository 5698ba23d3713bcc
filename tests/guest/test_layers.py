import gzip
import io
import os
import subprocess
import tempfile
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from oci_images import FOLDER, HardLink, Symlink, layer

from slxc.guest.enroot import EnrootError
from slxc.guest.enroot.importing.layers import Layer, apply_layer
from slxc.guest.enroot.importing.startup_files import write_startup_files


def flatten(root, *layers):
    root.mkdir(exist_ok=True)
    for entries in layers:
        Layer(str(root)).apply(io.BytesIO(layer(entries)))
    return {
        str(path.relative_to(root)): Symlink(os.readlink(path))
        if path.is_symlink()
        else path.read_text()
        for path in root.rglob("*")
        if path.is_symlink() or path.is_file()
    }


@pytest.mark.parametrize(
    ("lower", "upper", "result"),
    [
        ({"d/a": "1", "d/b": "2"}, {"d/.wh.a": ""}, {"d/b": "2"}),
        ({"d/e/a": "1"}, {".wh.d": ""}, {}),
        ({"d/a": "1", "d/e/b": "2"}, {"d/e/c": "3", "d/.wh..wh..opq": ""}, {"d/e/c": "3"}),
        ({"a": "1"}, {"a": "2", ".wh.a": ""}, {"a": "2"}),
        ({"a/b": "1"}, {"a": "file now"}, {"a": "file now"}),
        ({"a": "1"}, {"a": FOLDER, "a/b": "2"}, {"a/b": "2"}),
        ({"a": "1", "b": HardLink("a")}, {"a": "2"}, {"a": "2", "b": "1"}),
        ({"a": "1"}, {"b": HardLink("./a")}, {"a": "1", "b": "1"}),
        ({"u": FOLDER, "l": Symlink("/u")}, {"l/a": "1"}, {"u/a": "1", "l": Symlink("/u")}),
        ({"a": "1", "l": Symlink("a")}, {"l": "2"}, {"a": "1", "l": "2"}),
        ({"/abs": "1"}, {"dev/null": "x", "./dot": "2"}, {"abs": "1", "dot": "2"}),
        ({"a": "1"}, {}, {"a": "1"}),
    ],
)
def test_upper_layer_over_lower(tmp_path, lower, upper, result):
    assert flatten(tmp_path, lower, upper) == result


@pytest.mark.parametrize("name", ["../x", "a/../../x", ".wh...", "a/.wh..wh.plnk"])
def test_invalid_names_are_refused(tmp_path, name):
    with pytest.raises(EnrootError, match="Invalid layer"):
        flatten(tmp_path / "root", {name: ""})


NAMES = st.lists(
    st.sampled_from(["a", "b", "victim", ".wh.victim", ".wh..wh..opq"]), min_size=1, max_size=3
)
TARGETS = st.sampled_from(
    ["..", "../..", "../victim", "OUTSIDE", "OUTSIDE/victim", "a", "a/victim", "b"]
)
CONTENTS = st.just("x") | st.just(FOLDER) | TARGETS.map(Symlink) | TARGETS.map(HardLink)


@settings(max_examples=400)
@given(st.lists(st.dictionaries(NAMES.map("/".join), CONTENTS, max_size=4), max_size=3))
def test_no_entry_touches_anything_outside_the_root(layers):
    with tempfile.TemporaryDirectory() as outside:
        victim = Path(outside, "victim")
        victim.write_text("safe")
        before = victim.stat()

        def aimed(content):
            is_link = isinstance(content, tuple)
            return type(content)(content.target.replace("OUTSIDE", outside)) if is_link else content

        with suppress(EnrootError, OSError):
            root = Path(outside, "root")
            flatten(
                root, *({path: aimed(each) for path, each in entries.items()} for entries in layers)
            )
        assert sorted(os.listdir(outside)) == ["root", "victim"]
        after = victim.stat()
        assert (after.st_ctime_ns, after.st_nlink, victim.read_text()) == (
            before.st_ctime_ns,
            1,
            "safe",
        )


def test_truncated_layer(tmp_path):
    (tmp_path / "layer").write_bytes(gzip.compress(layer({"a": os.urandom(100_000)}))[:50_000])
    with pytest.raises(EnrootError, match="Invalid layer"):
        apply_layer(str(tmp_path / "layer"), str(tmp_path), dict(os.environ))


def test_rc_keeps_every_word_and_label_as_text(tmp_path):
    words = ["a b", "$(exit 1)", "two\nlines", "'"]
    config = {
        "Entrypoint": ["sh", "-c", 'printf "%s|" "$V" "$@"', "sh"],
        "Cmd": words,
        "Env": ["V=x\ny"],
        "Labels": {"k": "v\nexit 1"},
    }
    write_startup_files(str(tmp_path), config, "test")
    rc = (tmp_path / "etc/rc").read_text().replace("/etc/rc.local", os.devnull)
    assert subprocess.check_output(["sh", "-c", rc], text=True).split("|") == ["x\ny", *words, ""]


def test_startup_files_do_not_follow_links_out(tmp_path):
    (tmp_path / "victim").write_text("safe")
    flatten(tmp_path / "root", {"etc/rc": Symlink(str(tmp_path / "victim")), "w": Symlink("/real")})
    write_startup_files(str(tmp_path / "root"), {"WorkingDir": "/w/sub"}, "test")
    assert (tmp_path / "victim").read_text() == "safe"
    assert (tmp_path / "root/real/sub").is_dir()
