"""enroot.conf, fstab and environment files."""

import os

import pytest
from hypothesis import given
from hypothesis import strategies as st

from slxc.guest.enroot import EnrootError, environment, fstab, linux
from slxc.guest.enroot.hooks.slurm import first_host
from slxc.guest.enroot.settings import Settings

FIELDS = st.text(st.sampled_from("a/ \t\n\\0417#$é"), min_size=1).map("/{}".format)


@pytest.fixture
def settings(tmp_path):
    def read(text, **environ):
        (tmp_path / "enroot.conf").write_bytes(text.encode())
        base = {"PATH": os.environ["PATH"], "HOME": "/home/me"}
        return Settings(base | environ, str(tmp_path / "enroot.conf"))

    return read


@pytest.mark.parametrize(
    ("line", "value"),
    [
        ("ENROOT_TEMP_PATH /t/$(id -u)-$(id -g)", f"/t/{os.geteuid()}-{os.getegid()}"),
        ("  ENROOT_TEMP_PATH = /a   b", "/a b"),
        ("ENROOT_TEMP_PATH=${NONE:-/fallback} # comment", "/fallback"),
        ("ENROOT_TEMP_PATH ~/'two  words'", "/home/me/two  words"),
        ("ENROOT_X /x\nENROOT_TEMP_PATH ${ENROOT_X}/y", "/x/y"),
        ("ENROOT_TEMP_PATH /first\nENROOT_TEMP_PATH /second", "/first"),
        ("ENROOT_TEMP_PATH /a/$UNSET", "/tmp"),
        ("ENROOT_X 1\rENROOT_TEMP_PATH /old/mac", "/old/mac"),
        ("# a\u2028ENROOT_TEMP_PATH /in/a/comment", "/tmp"),
        ("ENROOT_TEMP_PATH /a\x0cb", "/a\x0cb"),
        ("ENROOT_TEMP_PATH /a \\", "/a"),
        ("export ENROOT_TEMP_PATH=/a", "/tmp"),
        ("\ufeffENROOT_TEMP_PATH /saved/on/windows\r", "/saved/on/windows"),
    ],
)
def test_enroot_conf_values(settings, line, value):
    assert settings(line + "\n")["TEMP_PATH"] == value


def test_last_line_without_a_newline_counts(settings):
    assert settings("ENROOT_TEMP_PATH /a")["TEMP_PATH"] == "/a"


def test_environment_wins_and_off_means_absent(settings):
    found = settings(
        "ENROOT_MOUNT_HOME y\nENROOT_LOGIN_SHELL no\nENROOT_REMAP_ROOT 0\n", ENROOT_MOUNT_HOME="n"
    )
    assert not {"ENROOT_MOUNT_HOME", "ENROOT_LOGIN_SHELL"} & found.environ.keys()
    assert found["REMAP_ROOT"] == "0"


def test_default_paths_follow_xdg(settings):
    found = settings("", XDG_DATA_HOME="/xdg")
    assert (found["DATA_PATH"], found["CACHE_PATH"]) == ("/xdg/enroot", "/home/me/.cache/enroot")


def test_enroot_conf_in_utf16_is_not_skipped_in_silence(settings):
    with pytest.raises(EnrootError, match=r"NUL byte\. Save it as UTF-8"):
        settings("\0".join("ENROOT_TEMP_PATH /a\n"))


def test_value_that_is_not_bash(settings):
    with pytest.raises(EnrootError, match="Invalid configuration file"):
        settings("ENROOT_TEMP_PATH '/a\n")


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("/a", ("/a", "/a", "none", ["rbind", "x-create=auto"], 0)),
        ("/a /b", ("/a", "/b", "none", ["rbind", "x-create=auto"], 0)),
        ("/a ro", ("/a", "/a", "none", ["ro"], 0)),
        ("/a\t/b  bind,ro\r", ("/a", "/b", "none", ["bind", "ro"], 0)),
        ("tmpfs /b", ("tmpfs", "/b", "tmpfs", [""], 0)),
        ("proc /p proc", ("proc", "/p", "proc", [""], 0)),
        ("/a /b none bind 0 -1", ("/a", "/b", "none", ["bind"], -1)),
        ("/caf\\303\\251 ro", ("/caf\udcc3\udca9", "/caf\udcc3\udca9", "none", ["ro"], 0)),
        ("\ufeff# saved on Windows\n/a ro", ("/a", "/a", "none", ["ro"], 0)),
        ("/a /b none bind 2", ("/a", "/b", "none", ["bind"], 2)),
    ],
)
def test_fstab_forms(line, expected):
    (mount,) = fstab.parse(f"# comment\n\n{line}\n")
    assert (mount.source, mount.target, mount.type, mount.options, mount.stage) == expected


@pytest.mark.parametrize("line", ["/a /b\\000c", "/a\0b /c", "tmpfs /t ro,size=1\\000g"])
def test_mount_is_not_cut_short_at_a_nul_byte(line):
    with pytest.raises(EnrootError, match="holds a NUL byte"):
        fstab.parse(line)


def test_mount_with_a_huge_pass_belongs_to_no_stage():
    (mount,) = fstab.parse(f"/a /b none bind 0 {'9' * 5000}")
    assert mount.stage not in (fstab.BEFORE_HOOKS, fstab.AFTER_HOOKS)


def test_later_option_wins_and_unknown_ones_go_to_the_filesystem():
    mount = fstab.Mount("tmpfs", "/t", "tmpfs", "ro,nosuid,size=1g,rw,defaults,mode=755")
    assert (mount.flags, mount.data) == (linux.MS_NOSUID, "size=1g,mode=755")


@given(FIELDS, FIELDS)
def test_any_paths_survive_an_fstab_line(source, target):
    (mount,) = fstab.parse(f"{fstab.escape(source)} {fstab.escape(target)} none bind")
    assert (mount.source, mount.target) == (source, target)


def test_environment_lines():
    text = "  A='x y'\n# B=1\nnot a line\nENROOT_X=1\n1C=2\nD=\"a'\nA=again"
    assert environment.parse(text) == [("A", "x y"), ("D", "\"a'"), ("A", "again")]


def test_environment_file_saved_on_windows():
    assert environment.parse("A='1'\r\nB=2\r\n") == [("A", "1"), ("B", "2")]


def test_only_braced_names_are_substituted():
    assert environment.substitute("${A}$A${B}${A:-x}", {"A": "${B}"}) == "${B}$A${A:-x}"


@given(st.text())
def test_no_value_becomes_another_variable(value):
    assert [name for name, _ in environment.parse(environment.lines([("A", value)]))] == ["A"]


@pytest.mark.parametrize(
    ("hostlist", "first"),
    [("a,b", "a"), ("cn[03-9,1],x", "cn03"), ("a,b[1-2]", "a"), ("r[1-2]n[4,5]", "r1n4")],
)
def test_first_host(hostlist, first):
    assert first_host(hostlist) == first
