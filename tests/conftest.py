import os
import subprocess
import sys
from pathlib import Path

import pytest

SLXC = str(Path(sys.executable).with_name("slxc"))


class CommandLine:
    """The installed `slxc` command, run in an empty folder."""

    def __init__(self, folder):
        self.folder, self.env, self.program = folder, dict(os.environ), SLXC

    def start(self, *arguments, env=None, **options):
        streams = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
        return subprocess.Popen(
            [self.program, *map(str, arguments)],
            cwd=self.folder,
            env=self.env | (env or {}),
            **{"text": True, **streams, **options},
        )

    def __call__(self, *arguments, input=None, status=0, **options):
        with self.start(*arguments, **options) as process:
            stdout, stderr = process.communicate(input, timeout=1800)
        done = subprocess.CompletedProcess(arguments, process.returncode, stdout, stderr)
        assert done.returncode == status, done
        return done

    def error(self, *arguments, **options):
        message = self(*arguments, status=1, **options).stderr
        assert "\nTraceback" not in f"\n{message}"  # a plugin's own is quoted, indented
        return message[message.index("error: ") :]


@pytest.fixture
def slxc(tmp_path):
    return CommandLine(tmp_path)
