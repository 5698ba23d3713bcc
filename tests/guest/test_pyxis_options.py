import re
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from slxc.guest.pyxis import runtime_path
from slxc.guest.pyxis.config import Config
from slxc.guest.pyxis.entry import task_environment
from slxc.guest.pyxis.mounts import parse_mount
from slxc.guest.pyxis.options import FLAGS, UNCHECKED, WITH_ARGUMENT, Options
from slxc.guest.spank import SpankError

PATHS = st.from_regex(r"[/.][^,:\x00]*", fullmatch=True)
ALPHABET = "abcdefghijklmnopqrstuvwxyz_-=/.:,+ \n"
VALUES = st.text("ab/.:,+ net", max_size=8)
WORDS = st.sampled_from(sorted(FLAGS)) | st.builds(
    "container-{}={}".format, st.sampled_from(sorted(WITH_ARGUMENT)), VALUES
)


def parsed(*words, variables=None):
    options = Options()
    for word in words:
        name, equals, value = word.partition("=")
        options.set_value(name.removeprefix("container-"), value) if equals else options.set_flag(
            name
        )
    options.add_environment(
        {f"PYXIS_CONTAINER_{name}": value for name, value in (variables or {}).items()}
    )
    return options


def outcome(*words, variables=None):
    with suppress(SpankError):
        return vars(parsed(*words, variables=variables))
    return "refused"


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("container-image=", "--container-image: argument required"),
        ("container-image=a container-image=b", "--container-image specified multiple times"),
        (
            "no-container-remap-root container-remap-root",
            "both --container-remap-root and --no-container-remap-root were specified",
        ),
        (
            "container-readonly container-writable",
            "both --container-writable and --container-readonly were specified",
        ),
        ("container-name=:exec", "--container-name: empty name"),
        ("container-save=d/", "--container-save: target is a directory"),
        ("container-env=A,,B", "--container-env: invalid format: A,,B"),
        ("container-unshare=net,", "--container-unshare: empty namespace argument"),
        ("container-unshare=pid", "--container-unshare: unknown namespace 'pid'"),
        ("container-mounts=/a,,/b", "--container-mounts: invalid format: "),
        ("container-mounts=/a:", "--container-mounts: invalid format: /a:"),
        ("container-mounts=/a::ro", "--container-mounts: invalid format: /a::ro"),
        (
            "container-mounts=tmpfs",
            "mount target must be a relative path or an absolute path\n"
            "could not add mount entry: tmpfs:tmpfs",
        ),
    ],
)
def test_messages(words, message):
    with pytest.raises(SpankError) as caught:
        parsed(*words.split())
    assert str(caught.value) == message


def test_writable_variable_beats_readonly_and_readonly_0_means_writable():
    assert parsed(variables={"WRITABLE": "0", "READONLY": "0"}).switches == {"writable": False}
    assert parsed(variables={"READONLY": "0"}).switches == {"writable": True}


def test_ignored_options_are_named_as_upstream_does():
    options = parsed(
        "no-container-mount-home", "container-readonly", "container-save=x", "container-env=A"
    )
    assert options.ignored() == [
        "--container-save",
        "--[no-]container-mount-home",
        "--container-readonly",
    ]


@given(st.lists(WORDS, max_size=5))
def test_options_delivered_twice_change_nothing(words):
    assert outcome(*words, *words) == outcome(*words)


@given(st.sampled_from(sorted(WITH_ARGUMENT)), VALUES, VALUES)
def test_variable_is_its_option_unless_the_option_is_given(option, value, other):
    word = f"container-{option}={value}"
    assert outcome(variables={option.upper(): value}) == outcome(word)
    assert outcome(word, variables={option.upper(): other}) == outcome(word)


@given(PATHS, PATHS, st.lists(st.sampled_from(["ro", "nosuid", "size=1g", "a:b"])))
def test_mount_keeps_its_paths_and_flags(source, target, flags):
    options = ",".join(["x-create=auto,rbind", *flags])
    assert parse_mount(f"{source}:{target}:{'+'.join(flags)}") == (source, target, options)
    assert parse_mount(source)[:2] == (source, source)


@given(st.text())
def test_any_mount_entry_is_two_paths_or_a_clear_error(entry):
    with suppress(SpankError):
        source, target, _ = parse_mount(entry)
        assert source[0] in "/." or source in ("tmpfs", "umount")
        assert target[0] in "/."


def test_last_plugstack_argument_wins_also_among_old_and_new_keys():
    assert Config(["container_scope=job", "epilog=0"]).container_scope == "global"
    assert Config(["epilog=no", "epilog=y"]).container_scope == "job"


@pytest.mark.parametrize(
    ("argument", "message"),
    [
        ("container_scope=node", "container_scope: invalid value: node"),
        ("sbatch_support=True", "sbatch_support: invalid value: True"),
        ("verbose", "unknown configuration option: verbose"),
        pytest.param("importer=" + "x" * 4096, "importer: path too long: xxx", id="long"),
    ],
)
def test_bad_plugstack_argument(argument, message):
    with pytest.raises(SpankError, match=f"^{message}.*\nfailed to parse configuration$"):
        Config([argument])


def test_kept_variable_falls_back_to_the_images():
    assert task_environment({"A": "job"}, {"A": "i", "B": "i"}, ["A", "B"]) == {
        "A": "job",
        "B": "i",
    }


def test_epilog_hears_of_each_place_once_however_many_steps_there_are(tmp_path):
    def size_after(*homes):
        for home in homes:
            runtime_path._save_path_variables(str(tmp_path), 7, {"HOME": home, "OTHER": "x"})
        return sum(each.stat().st_size for each in tmp_path.iterdir())

    assert size_after("/a/b", "/a") == size_after(*["/a", "/a/b"] * 50)
    places = runtime_path.take_path_variables(str(tmp_path), 7)
    assert sorted(each["HOME"] for each in places) == ["/a", "/a/b"]


def texts_matching(expression):
    return st.from_regex(re.compile(expression, re.DOTALL), fullmatch=True, alphabet=ALPHABET)


@given(
    st.one_of(*map(texts_matching, UNCHECKED.one_of)),
    st.tuples(*(st.none() | texts_matching(each) for each in UNCHECKED.others)),
)
def test_options_that_srun_leaves_unchecked_are_accepted_without_a_word(first, others):
    given = [each.partition("=") for each in (first, *others) if each]
    words = [name if name in FLAGS else f"{name}={value}" for name, _, value in given]
    assert parsed(*words).ignored() == []
