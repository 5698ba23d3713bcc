"""The simulated nvidia-smi, as root on cn1."""

import re
from xml.etree import ElementTree

import pytest


@pytest.fixture
def nvidia_smi(cluster):
    def run(arguments, status=0):
        done = cluster.node("cn1").run(["nvidia-smi", *arguments.split()], user="root", check=False)
        assert done.returncode == status, done
        return done.stdout

    return run


def test_query_has_headers_and_units_unless_told_not_to(nvidia_smi):
    query = "--query-gpu=index,gpu_name,memory.total,clocks.max.mem -i 1 --format=csv"
    assert nvidia_smi(query) == (
        "index, name, memory.total [MiB], clocks.max.memory [MHz]\n"
        "1, Simulated A100, 40960 MiB, 1215 MHz\n"
    )
    assert nvidia_smi(f"{query},noheader,nounits") == "1, Simulated A100, 40960, 1215\n"


def test_gpu_is_named_by_index_uuid_or_bus(nvidia_smi, uuids):
    listed = {nvidia_smi(f"-L --id={name}") for name in ("1", uuids[1], "00000000:02:00.0")}
    assert listed == {f"GPU 1: Simulated A100 (UUID: {uuids[1]})\n"}


def test_table_is_straight(nvidia_smi):
    nvidia_smi("-c EXCLUSIVE_PROCESS")
    table = nvidia_smi("")
    nvidia_smi("-c 0")
    assert "E. Process" in table
    assert {len(line) for line in table.splitlines() if line[:1] in ("|", "+")} == {91}


def test_settings_are_kept_for_each_gpu_until_reset(nvidia_smi):
    query = "--query-gpu=power.limit,clocks.sm --format=csv,noheader,nounits"
    nvidia_smi("-i 1 -pl 250.5")
    nvidia_smi("-i 1 -lgc 900,1200")
    assert nvidia_smi(query) == "400.00, 210\n250.50, 900\n"
    nvidia_smi("-rgc")
    assert nvidia_smi(query) == "400.00, 210\n250.50, 210\n"
    nvidia_smi("-pl 400")


def test_smi_refuses_what_it_cannot_do(nvidia_smi):
    for arguments, status, cause in [
        ("vgpu", 2, "vgpu is not supported by slxc's simulated"),
        ("-q -d COLOUR", 2, 'does not simulate "COLOUR"'),
        ("-x", 2, "Invalid combination"),
        ("mig -lgi", 6, "No MIG-enabled devices"),
        ("--query-gpu=nonsense --format=csv", 2, '"nonsense" is not a valid field'),
        ("--query-gpu=name", 2, "needs --format=csv"),
        ("-L -pm 1", 2, "Invalid combination"),
        ("-pl 9000", 2, "between 100 W and 400 W"),
        ("-ac 1215", 2, "between 210 MHz and 1410 MHz"),
        ("pmon -c x", 2, "whole numbers"),
        ("-i", 2, "Missing value"),
        ("-i 2", 6, "No devices were found"),
    ]:
        assert cause in nvidia_smi(arguments, status)


def test_every_field_that_the_help_lists_can_be_queried(nvidia_smi):
    fields = re.findall(r'"([\w.]+)"', nvidia_smi("--help-query-gpu"))
    assert "clocks_throttle_reasons.hw_slowdown" in fields
    row = nvidia_smi(f"-i 0 --query-gpu={','.join(fields)} --format=csv,noheader")
    assert len(row.split(", ")) == len(fields) > 100


def test_details_as_text_and_xml_agree(cluster, nvidia_smi, uuids):
    cluster.node("cn1").gpus[1].set(utilization=73, memory_used="10G", temperature=61)
    second = ElementTree.fromstring(nvidia_smi("-q -x")).findall("gpu")[1]
    paths = ("uuid", "utilization/gpu_util", "fb_memory_usage/used", "temperature/gpu_temp")
    assert [second.findtext(each) for each in paths] == [uuids[1], "73 %", "10240 MiB", "61 C"]
    text = nvidia_smi("-q -i 1 -d memory,TEMPERATURE")
    assert "        Used                              : 10240 MiB\n" in text
    assert "        GPU Current Temp                  : 61 C\n" in text
    assert "Utilization" not in text
    assert nvidia_smi("dmon -c 1 -i 1 -s um").split()[-9:] == ["1", "73", *"00000", "10240", "0"]


def test_readings_of_the_test_before_are_gone(nvidia_smi):
    assert nvidia_smi("--query-gpu=memory.used --format=csv,noheader") == "0 MiB\n" * 2


def test_loop_prints_its_heading_once(sh):
    lines = sh("nvidia-smi -i 1 --query-gpu=index --format=csv -lms 10 | head -4", "cn1").stdout
    assert lines.split() == ["index", "1", "1", "1"]


def test_links(nvidia_smi):
    assert nvidia_smi("topo -m").splitlines()[1].split()[:4] == ["GPU0", "X", "NV12", "0-3"]
    assert nvidia_smi("nvlink -s -i 0").count("25 GB/s") == 12
