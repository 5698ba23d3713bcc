"""Layers, cut from a changing folder by the build's own script, give that folder again."""

import io
import os
import random
import shutil
import subprocess
import tarfile

import pytest

from slxc.imaging.layers import SCRIPTS
from slxc.layered import flattened, streamed_tar

NAMES = ["a", "b c", "-d", "é\n"]


def picture(root):
    found, first_names = {}, {}
    for folder, folders, files in os.walk(root):
        folders.sort()
        for name in sorted(folders + files):
            path = root / folder / name
            facts = path.lstat()
            content = path.readlink() if path.is_symlink() else path.is_dir() or path.read_bytes()
            linked_to = first_names.setdefault(facts.st_ino, path.relative_to(root))
            found[path.relative_to(root)] = facts.st_mode, content, linked_to
    return found


def change(root, choose):
    paths = sorted(picture(root).items())
    folder = root / choose.choice([".", *(path for path, (_, kind, _) in paths if kind is True)])
    files = [root / path for path, (_, content, _) in paths if isinstance(content, bytes)]
    path, kind = folder / choose.choice(NAMES), choose.randrange(7)
    if kind == 0 and files:
        choose.choice(files).write_bytes(choose.randbytes(choose.randrange(2000)))
    elif kind == 1:
        folder.chmod(choose.choice([0o700, 0o755, 0o1777]))
    else:
        shutil.rmtree(path) if path.is_dir() and not path.is_symlink() else path.unlink(True)
        if kind == 2:
            path.write_bytes(choose.randbytes(choose.randrange(2000)))
        elif kind == 3:
            (path / "a").mkdir(parents=True)
            (path / "a/a").touch()
        elif kind == 4:
            path.symlink_to(choose.choice(["a", "."]))
        elif kind == 5 and (left := [each for each in files if each.is_file()]):
            path.hardlink_to(choose.choice(left))


@pytest.mark.parametrize("seed", range(8))
def test_flattened_layers_equal_the_folder(tmp_path, seed):
    root, copy, choose = tmp_path / "root", tmp_path / "copy", random.Random(seed)
    root.mkdir(), copy.mkdir()
    layers = [tmp_path / f"{number}.tar" for number in range(5)]
    for layer in layers:
        with layer.open("wb") as file:
            command = [SCRIPTS / "changes", root, tmp_path / "listing"]
            subprocess.run(command, stdout=file, check=True)
        expected = picture(root)
        for _ in range(12):
            change(root, choose)
    whole = b"".join(flattened(layers[1:]))
    subprocess.run(["tar", "-xpC", copy], input=whole, check=True)
    assert picture(copy) == expected != {}
    with tarfile.open(fileobj=io.BytesIO(whole)) as archive:
        assert len(archive.getnames()) == len(expected)  # tar2sqfs refuses a name twice


def test_layer_holds_only_what_changed_and_nothing_of_the_build(tmp_path):
    def layer():
        command = [SCRIPTS / "changes", root, tmp_path / "listing"]
        return subprocess.run(command, capture_output=True, check=True).stdout

    root = tmp_path / "root"
    (root / "etc/gone").mkdir(parents=True)
    for name in ("kept", "edited", "gone/file"):
        (root / "etc" / name).write_text("old")
    layer()
    shutil.rmtree(root / "etc/gone")
    for name in ("edited", "resolv.conf"):
        (root / "etc" / name).write_text("new")
    with tarfile.open(fileobj=io.BytesIO(layer())) as archive:
        assert archive.getnames() == ["etc", "etc/edited", "etc/.wh.gone"]


def test_streamed_tar_has_no_empty_chunk_which_would_end_a_request(tmp_path):
    (tmp_path / "file").write_bytes(b"x" * 512)
    chunks = list(streamed_tar({"empty": b"", "block": tmp_path / "file", "odd": b"abc"}))
    assert all(chunks)
    with tarfile.open(fileobj=io.BytesIO(b"".join(chunks))) as archive:
        assert [archive.extractfile(each).read() for each in archive] == [b"", b"x" * 512, b"abc"]
