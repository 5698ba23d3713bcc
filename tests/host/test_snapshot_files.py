"""A snapshot's file as somebody else's input."""

import io
import json
import random
import shutil
import tarfile
from zipfile import ZipFile

import pytest

from slxc import SlxcError
from slxc.archive import pack
from slxc.progress import Progress
from slxc.snapshots import file, sources, specs, store
from slxc.spec import parse_spec


@pytest.fixture(autouse=True)
def own_cache(monkeypatch, tmp_path):
    monkeypatch.setenv("SLXC_CACHE_DIR", str(tmp_path / "cache"))


@pytest.fixture
def project(tmp_path):
    (tmp_path / "project/site").mkdir(parents=True)
    for name in ("site/a", "hello.c", "hello.h", "other.txt"):
        (tmp_path / "project" / name).write_text(name)
    (tmp_path / "project/site/link").symlink_to("/etc/hostname")
    return tmp_path / "project"


@pytest.fixture
def save(project, tmp_path):
    """Writes a snapshot whose nodes hold nothing. `edit` may change its index."""

    def write(keys=None, *, edit=None, members=None):
        spec = parse_spec(keys or {}, project, origin="the test")
        listed, entries = sources.collect(spec)
        table = specs.table_of(spec)
        index = {"format": 1, "cluster": spec.name, "made": "2026-01-01T00:00:00Z"}
        index |= {"host_folders": [], "is_broken": False}
        index |= {"architecture": "x86_64", "images": [], "users": {}, "groups": {}}
        index |= {"mounts": table.pop("mounts", []), "host": table.pop("host", None), "spec": table}
        index["sources"] = [each.model_dump() for each in listed]
        if edit:
            edit(index)
        with ZipFile(path := tmp_path / "a.slxc", "w") as archive, pack(entries) as packed:
            archive.writestr("slxc-snapshot.json", json.dumps(index))
            archive.writestr("sources.tar", packed.read() if members is None else tar_of(members))
            for name in ("shared", "data", *(f"nodes/{each}" for each in spec.hostnames)):
                archive.writestr(f"{name}.tar.zst", "content")
        return path

    return write


@pytest.fixture
def read(tmp_path):
    def spec_in(path, *, is_own=False, **choices):
        shutil.rmtree(folder := tmp_path / "sources", ignore_errors=True)
        folder.mkdir()
        with file.opened(path) as snapshot:
            snapshot.check()
            return specs.spec_in(snapshot, choices, folder, Progress(), is_own=is_own)

    return spec_in


def tar_of(members):
    """Each with the target of its link, or None for an empty file."""
    with tarfile.open(fileobj=(archive := io.BytesIO()), mode="w") as tar:
        for name, link in members:
            header = tarfile.TarInfo(name)
            if link:
                header.type, header.linkname = tarfile.SYMTYPE, link
            tar.addfile(header)
    return archive.getvalue()


_WITH_SOURCES = {
    "files": [{"source": "site", "target": "/etc/site"}],
    "plugins": [{"source": "hello.c"}],
}


def test_sources_travel_and_only_ones_own_are_used_in_place(save, read, project):
    path = save(_WITH_SOURCES)
    spec = read(path)
    (site,), (plugin,) = spec.files, spec.plugins
    assert not site.source.is_relative_to(project)
    assert (site.source / "a").read_text() == "site/a"
    assert str((site.source / "link").readlink()) == "/etc/hostname"
    assert sorted(each.name for each in plugin.source.parent.iterdir()) == ["hello.c", "hello.h"]

    (project / "hello.h").write_text("edited")
    spec = read(path, is_own=True)
    assert spec.files[0].source == project / "site"
    assert spec.plugins[0].source.with_suffix(".h").read_text() == "hello.h"


def test_only_what_slxc_uses_of_a_folder_travels(save, read, project):
    for name in ("src/policy/__init__.py", ".env", "tree/usr/bin/enroot", "c/Makefile"):
        (project / name).parent.mkdir(parents=True, exist_ok=True)
        (project / name).touch()
    (project / "tree/etc").mkdir()
    (project / "tree/etc/hooks.d").symlink_to("/usr/share/hooks")
    (project / "c/absolute").symlink_to(project / "c/x.so")
    (project / "c/loop").symlink_to("loop")
    plugins = [{"source": "."}, {"source": "c", "output": "x.so"}]
    spec = read(save({"plugins": plugins, "enroot": {"source": "tree"}}))
    assert [each.name for each in spec.plugins] == ["policy", "x"]
    assert [each.name for each in spec.plugins[0].source.iterdir()] == ["policy"]
    assert (spec.enroot.source / "etc/hooks.d").is_symlink()


def test_slurm_keeps_its_name_and_release(save, read):
    path = save({"name": "first", "slurm": {"conf": {"KillWait": 7}}})
    assert json.loads(ZipFile(path).read("slxc-snapshot.json"))["spec"]["slurm"]["version"]
    assert not read(path).slurm.setting("ClusterName")
    spec = read(path, name="second")
    assert (spec.name, spec.name_in_slurm, spec.slurm.setting("KillWait")) == (
        "second",
        "first",
        "7",
    )


def test_file_that_is_cut_short_or_altered_is_refused(save, read):
    whole, seeded = (path := save()).read_bytes(), random.Random(21)
    content = whole.rindex(b"content")
    altered = [whole[:content] + b"C" + whole[content + 1 :]]
    for data in [*altered, *(whole[: seeded.randrange(60, len(whole))] for _ in range(50))]:
        path.write_bytes(data)
        with pytest.raises(SlxcError, match="cut short or damaged"):
            read(path)


def test_newer_and_foreign_files_are_refused(save, read, tmp_path):
    with pytest.raises(SlxcError, match="has format 2"):
        read(save(edit=lambda index: index.update(format=2, spec="of another shape")))
    (tmp_path / "text").write_text("name = 'dev'")
    with ZipFile(tmp_path / "download.zip", "w") as archive:
        archive.write(save(), "a.slxc")
    for name in ("text", "download.zip"):
        with pytest.raises(SlxcError, match="is not a file that `slxc snapshot save` wrote"):
            read(tmp_path / name)


@pytest.mark.parametrize(
    "members",
    [
        [("../outside/new", None)],
        [("OUTSIDE/new", None)],
        [("1/site/out", "OUTSIDE"), ("1/site/out/new", None)],
        [("1/site/out", "OUTSIDE"), ("1/site/out/new", "anything")],
        [("1/site", "OUTSIDE")],
        [("1", "OUTSIDE")],
        [("0/hello.h", "OUTSIDE/secret")],
        [("1/site/out", "OUTSIDE"), ("0/hello.h", "../1/site/out/secret")],
    ],
)
def test_sources_reach_nothing_outside(save, read, tmp_path, members):
    (outside := tmp_path / "outside").mkdir()
    (outside / "secret").touch()
    (outside / "site").mkdir()
    members = [[e and e.replace("OUTSIDE", str(outside)) for e in pair] for pair in members]
    with pytest.raises(SlxcError, match="sources cannot be used"):
        read(save(_WITH_SOURCES, members=[("0/hello.c", None), *members]))
    assert sorted(each.name for each in outside.iterdir()) == ["secret", "site"]


@pytest.mark.parametrize(
    "keys",
    [
        {"files": [{"source": "/etc/passwd", "target": "/x"}]},
        {"shared_path": "/srv"},
        {"nodes": [{"hosts": ["elsewhere"]}]},
        {"services": {"accounting": {"join": "other"}}},
    ],
)
def test_spec_names_only_what_the_file_holds(save, read, keys):
    with pytest.raises(SlxcError, match="that it does not hold"):
        read(save(edit=lambda index: index["spec"].update(keys)))


def test_access_is_listed_and_can_be_left_out(save, read, project):
    (project / "gone").mkdir()
    (project / "policy").mkdir()
    (project / "policy/__init__.py").touch()
    assert list(specs.access_of(read(save({"plugins": [{"source": "policy"}]})))) == []
    (project / "policy/requirements.txt").write_text("tomlkit")
    mounts = [{"source": "site", "target": "/site", "readonly": True}, {"source": "gone"}]
    keys = {"mounts": mounts, "host": True, "plugins": [{"source": "policy"}]}
    keys |= {"controller": {"capabilities": ["SYS_TIME"]}}
    path = save(keys | {"nodes": [{"names": "a1", "capabilities": ["BPF"], "host_gpus": [0]}]})
    (project / "gone").rmdir()
    pip = "to run pip on this machine, for what the plugin policy requires"
    assert list(specs.access_of(spec := read(path))) == [
        f"to read {project}/site",
        f"to read and change {project}",
        "to run and read your Python, and to reach this machine's ports",
        "the capability SYS_TIME on the controller",
        "the capability BPF on a1",
        "this machine's GPU 0 on a1",
        pip,
    ]
    assert list(specs.access_of(specs.without_access(spec))) == [pip]


def test_labels(save):
    for label in ("dev-1", "dev-9", "before"):
        shutil.copy(save(), store.path_of(label))
    assert store.new_label("dev") == "dev-10"
    assert store.find("before").cluster == "dev"
    with pytest.raises(SlxcError, match="cannot be a label"):
        store.path_of("../x")
    with pytest.raises(SlxcError, match="there is no snapshot 'befor'"):
        store.remove(["dev-1", "befor"])
    assert len(store.labels()) == 3
