"""Standard streams that are closed, full or without a reader, and what is printed to them."""

import os
import pty
import re
import subprocess
import sys
from contextlib import suppress

import pytest

from slxc import SlxcError
from slxc.connection.command import RunningCommand
from slxc.result import CommandError, Result


@pytest.fixture
def redirected(slxc):
    program, slxc.program = slxc.program, "sh"
    return lambda how, *words, **options: slxc(
        "-c", f'exec "$@" {how}', "sh", program, *words, **options
    )


@pytest.mark.parametrize("command", ["init", "--help"])
@pytest.mark.parametrize(
    ("how", "cause"), [(">&-", "it is closed"), (">/dev/full", "No space left on device")]
)
def test_output_that_cannot_be_written(redirected, command, how, cause):
    error, cure = redirected(how, command, status=1).stderr.splitlines()
    assert error == f"error: cannot write to standard output: {cause}"
    assert cure.startswith("Redirect it")


@pytest.mark.parametrize("command", ["init", "--help"])
def test_reader_that_has_left_is_no_error(slxc, command):
    reader, writer = os.pipe()
    os.close(reader)
    assert slxc(command, stdout=writer, status=141).stderr == ""
    os.close(writer)


@pytest.mark.parametrize("how", ["2>&-", "2>/dev/full"])
def test_error_that_cannot_be_printed_keeps_its_status(redirected, how):
    assert redirected(how, "init", "--no-such-option", status=2).stdout == ""


def test_command_that_is_not_utf8_can_be_printed():
    result = Result((os.fsdecode(b"caf\xe9"),), "ctl", "root", 1, b"", b"")
    assert rb"caf\xe9" in repr(result).encode()
    assert str(CommandError(result)).encode().startswith(rb"caf\xe9 failed")


def test_surrogate_that_is_no_byte_is_refused():
    with pytest.raises(SlxcError, match="stands for no byte"):
        RunningCommand(None, "ctl", ["\ud800"], user="root", workdir=None, env={}, tty=False)


def test_warning_gets_a_line_of_its_own_under_the_spinner():
    code = """if True:
        from slxc.cli.output import shown_progress
        with shown_progress() as progress:
            progress.step("Working")
            progress.warn("mind [this]")"""
    ours, theirs = pty.openpty()
    subprocess.run([sys.executable, "-c", code], stderr=theirs, env=os.environ | {"TERM": "xterm"})
    os.close(theirs)
    screen = b""
    with suppress(OSError), open(ours, "rb", buffering=0) as terminal:
        while data := terminal.read(1000):
            screen += data
    (line,) = (each for each in screen.split(b"\n") if b"mind" in each)
    after_erasing = line.rpartition(b"\x1b[2K")[2]
    assert re.sub(rb"\x1b\[[0-9;]*m", b"", after_erasing) == b"warning: mind [this]\r"
    assert b"Working" in screen
