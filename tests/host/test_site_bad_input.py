"""`slxc init --from` reads a damaged file rightly, or says what is wrong with it."""

import random
import re
import time
from pathlib import Path

import pytest

from slxc.errors import SlxcError
from slxc.site import draft_from

SAMPLES = Path(__file__).parents[1] / "samples"
NODES = "NodeName=cn[1-2] CPUs=8 RealMemory=8192\n"
HUGE = "9" * 5000


@pytest.fixture
def site(tmp_path):
    def read(files):
        for name, text in ({"slurm.conf": NODES} | files).items():
            (tmp_path / name).write_text(text)
        return draft_from(tmp_path, "dev")

    return read


@pytest.fixture
def job(tmp_path):
    def read(options):
        (tmp_path / "job.sh").write_text(f"#!/bin/sh\n#SBATCH {options}\n")
        return draft_from(tmp_path / "job.sh", "dev")

    return read


def short(value):
    return str(value)[:40]


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"slurm.conf": "NodeName=a RealMemory=9999999999"}, "line 1: RealMemory is too large"),
        ({"slurm.conf": f"{NODES}KillWait={HUGE}"}, "line 2: KillWait is too large"),
        ({"slurm.conf": f"NodeName=a Gres=gpu:{'9' * 19}"}, "count is too large"),
        ({"slurm.conf": "NodeName=a[1-9999999999]"}, "9999999999 nodes, and the limit is 65536"),
        ({"slurm.conf": f"NodeName=a{HUGE}"}, "has a name that is too long"),
        ({"plugstack.conf": "required spank_pyxis.so importer="}, "line 1: importer has no path"),
        (
            {"slurm.conf": "Include 0", **{str(n): f"Include {n + 1}" for n in range(70)}},
            "includes are nested more than 64 deep",
        ),
    ],
    ids=short,
)
def test_site_is_refused_for_the_real_cause(site, files, message):
    with pytest.raises(SlxcError, match=message):
        site(files)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (f"-N {HUGE}", "--nodes is too large"),
        (f"-n {HUGE}", "--ntasks is too large"),
        ("--mem=9999999999999G", "--mem is too large"),
        ("--mem=999999999999T", 'too large. The limit is "1000000T"'),
        ("-B 99999", "--extra-node-info is too large"),
        (f"-L a:{HUGE}", "--licenses is too large"),
        ("--array=0-4000001", "--array is too large"),
        ("-p DEFAULT", "'DEFAULT' is reserved"),
        ("-J " + "a" * 70_000, "is too long"),
    ],
    ids=short,
)
def test_job_is_refused_for_the_real_cause(job, options, message):
    with pytest.raises(SlxcError, match=message):
        job(options)


def test_short_options_may_share_a_dash(job):
    assert job("-HvN3").table["nodes"][0]["names"] == "cn[1-3]"


def test_node_whose_short_name_is_reserved_gets_another(site):
    assert site({"slurm.conf": "NodeName=all.example"}).table["nodes"][0]["names"] == "all-1"


def test_digit_before_a_range_is_no_part_of_it(job):
    assert job("-w n1[9-10]").table["nodes"][0]["names"] == "n[19,110]"


def test_resource_type_may_be_a_number(site):
    assert site({"slurm.conf": f"{NODES}GresTypes=1"}).table["slurm"]["conf"]["GresTypes"] == "1"


@pytest.mark.parametrize(
    ("text", "value"), [("'a #b' # c", "'a #b'"), ('"a \\" #b"', '"a \\" #b"'), ("# none", None)]
)
def test_comment_in_enroot_conf_starts_where_bash_starts_it(site, text, value):
    conf = site({"enroot.conf": f"ENROOT_ZSTD_OPTIONS {text}"}).table["enroot"]["conf"]
    assert conf.get("ENROOT_ZSTD_OPTIONS") == value


@pytest.mark.parametrize("body", ["\n" * 50_000, f". ./{'a' * 300}"], ids=["blank", "long name"])
def test_odd_script_is_copied_at_once(site, body):
    start = time.process_time()
    draft = site({"slurm.conf": f"{NODES}TaskEpilog=/etc/slurm/e", "e": f"#!/bin/sh\n{body}"})
    assert "etc/slurm/e" in draft.files
    assert time.process_time() - start < 2


_DAMAGE = ["", "0", "1", HUGE, "[" * 5000, "a" * 300, "DEFAULT", "ALL", *"\\\"'#=,:*[ \n\0²é"]


def damaged(text, seed):
    chance, words = random.Random(seed), re.findall(r"\w+|\W", text)
    words[chance.randrange(len(words))] = chance.choice(_DAMAGE)
    return "".join(words)


@pytest.mark.parametrize("name", ["slurm.conf", "job.sh"])
def test_any_damage_gives_a_draft_or_a_short_error(tmp_path, name):
    text = (SAMPLES / "train.sbatch").read_text()
    if name == "slurm.conf":
        text = "NodeName=a[1-2] Gres=gpu:a:2\nPartitionName=p Nodes=ALL MinNodes=1\nGresTypes=gpu"
    errors = []
    for seed in range(200):
        (tmp_path / name).write_text(damaged(text, seed))
        try:
            draft_from(tmp_path / name, "dev")
        except SlxcError as error:
            errors.append(str(error))
    assert 20 < len(errors) < 200
    assert max(map(len, errors)) < 1000
