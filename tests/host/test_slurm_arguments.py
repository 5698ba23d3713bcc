import shlex

import pytest

from slxc.cli.slurm_arguments import reads_input, script_among


@pytest.mark.parametrize(
    ("line", "index"),
    [
        ("train train", 0),
        ("-J train", None),
        ("-J train job", 2),
        ("-vJ train job", 2),
        ("-Jtrain job", 1),
        ("-vW train job", 1),
        ("-k train", 1),
        ("--job-name train job", 2),
        ("--job-name=train job", 1),
        ("--time 5 train", 2),
        ("--pars train job", 1),
        ("--exclusive /on/the/node train", 1),
        ("--container-writable train job", 1),
        ("--container-writable -J train job", 3),
        ("-N1 : -N2 train", 3),
        ("-- train", 1),
        ("--wrap train", None),
        ("--job-name", None),
    ],
)
def test_script_is_the_first_word_that_no_option_takes(line, index, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("train", "job"):
        (tmp_path / name).write_text("#!/bin/sh\n")
    assert script_among(shlex.split(line), lambda option: "writable" not in option) == index


@pytest.mark.parametrize(
    ("line", "reads"),
    [
        ("sacctmgr -n", True),
        ("sacctmgr -nP list users", False),
        ("sacctmgr add user ada", True),
        ("sacctmgr mod user ada set fairshare=2", True),
        ("sacctmgr -Qi add user ada", False),
        ("sacctmgr add user ada --immediate", False),
        ("scontrol ping", False),
        ("scrontab -l", False),
        ("sbatch --wrap=true", False),
    ],
)
def test_input_is_read_only_where_the_real_command_reads_it(line, reads):
    command, *arguments = line.split()
    assert reads_input(command, arguments) == reads
