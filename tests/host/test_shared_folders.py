import json
import venv

import pytest
from wanted import wanted_for

from slxc import SlxcError
from slxc.host import shared_folders
from slxc.spec import parse_spec


def kinds(folder, **keys):
    spec = parse_spec(keys, folder, origin="the test")
    return {each.target: each.kind for each in shared_folders(spec, "cn1").values()}


def test_editable_installs_outside_the_project_are_mounted(tmp_path):
    project, by_path, by_hook = (tmp_path / each for each in ("project", "by path", "by hook"))
    for folder in (project / "src", by_path, by_hook):
        folder.mkdir(parents=True)
    venv.create(project / ".venv", symlinks=True)
    (packages,) = project.glob(".venv/lib/*/site-packages")
    lines = ["# a comment", "import os", by_path, project / "src", tmp_path / "gone", "/usr/lib"]
    (packages / "some.pth").write_text("".join(f"{line}\r\n" for line in lines))
    (packages / "hooked-1.dist-info").mkdir()
    origin = {"url": by_hook.as_uri(), "dir_info": {"editable": True}}
    (packages / "hooked-1.dist-info/direct_url.json").write_text(json.dumps(origin))

    found = kinds(project, host={"python": ".venv/bin/python"})
    assert "/usr/lib" not in found
    assert {path: kind for path, kind in found.items() if path.startswith(str(tmp_path))} == {
        str(project): "writable",
        str(project / ".venv"): "direct",
        str(by_path): "direct",
        str(by_hook): "direct",
    }


def test_environment_at_the_projects_root_leaves_it_writable(tmp_path):
    venv.create(tmp_path, symlinks=True)
    assert kinds(tmp_path, host={"python": "bin/python"})[str(tmp_path)] == "writable"


def test_mount_in_a_read_only_one_needs_its_mount_point(tmp_path):
    (tmp_path / "data").mkdir()
    mounts = [
        {"source": ".", "target": "/data/out"},
        {"source": "data", "target": "/data", "readonly": True},
    ]
    with pytest.raises(SlxcError, match=f"(?s)/data is read-only.*Make the folder {tmp_path}/data"):
        kinds(tmp_path, mounts=mounts)
    (tmp_path / "data/out").touch()
    with pytest.raises(SlxcError, match="data/out is in the way"):
        kinds(tmp_path, mounts=mounts)
    (tmp_path / "data/out").unlink()
    (tmp_path / "data/out").mkdir()
    assert kinds(tmp_path, mounts=mounts) == {"/data": "readonly", "/data/out": "writable"}


def test_file_where_a_mount_needs_a_folder_is_refused(tmp_path):
    def wanted(source):
        files = [{"source": source, "target": "/opt/site"}]
        mounts = [{"source": "folder", "target": "/opt/site/data"}]
        return wanted_for(parse_spec({"files": files, "mounts": mounts}, tmp_path, origin="test"))

    (tmp_path / "folder").mkdir()
    (tmp_path / "file").touch()
    wanted("folder")
    with pytest.raises(SlxcError, match=r"/opt/site is a file.*needs a folder there"):
        wanted("file")
