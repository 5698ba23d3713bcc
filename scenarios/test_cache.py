"""A step gets what it would get with no cache."""

import pytest

OURS = pytest.mark.differs("pyxis", "enroot")
TREES = "ls -d /local/enroot/cache/group-2001/images-*-1001-cn1/*"


@pytest.fixture
def squash(crun, make_image):
    """Writes a small squashfs whose /marker holds a text."""
    base = make_image()

    def write(path, text, padding_mb=0):
        script = f"echo {text} >/marker; head -c {padding_mb}000000 /dev/urandom >/padding"
        crun(script, container_image=base, container_save=path)
        return path

    return write


def test_moved_tag(crun, make_image):
    for text in ("first", "second"):
        assert crun("cat /marker", container_image=make_image({"marker": text})).stdout == text


def test_file_rewritten_in_place_with_its_old_size_and_time(crun, sh, squash, name):
    path, other = squash(f"/shared/{name}", "one"), squash(f"/shared/{name}2", "two")
    assert crun("cat /marker", container_image=path).stdout == "one\n"
    sh(f"touch -r {path} {other}; cat {other} >{path}; touch -r {other} {path}")
    assert crun("cat /marker", container_image=path).stdout == "two\n"


def test_file_that_is_no_longer_readable(crun, sh, squash, name):
    path = squash(f"/shared/{name}", "secret")
    assert crun("true", container_image=path, user="user2").ok
    sh(f"chmod 600 {path}")
    assert not crun("true", container_image=path, user="user2", check=False).ok


@OURS
def test_deleted_cache_is_rebuilt(crun, sh):
    crun("true")
    sh(f"for tree in $({TREES}); do rm -rf $tree/content; done", "cn1")
    assert crun("ls /opt").stdout == "packages\n"


@OURS
def test_folder_planted_by_a_member_of_the_group_is_not_trusted(crun, sh):
    planted = "/local/enroot/cache/group-2001/images-v1-1002-cn2"
    crun("true", nodelist="cn2")
    sh(f"sudo rm -rf {planted}; mkdir -m 777 {planted}", "cn2")
    result = crun("true", nodelist="cn2", user="user2", check=False)
    sh(f"rmdir {planted}", "cn2")
    assert "is not a private folder of yours" in result.stderr


@OURS
@pytest.mark.cluster(enroot={"conf": {"ENROOT_CACHE_LIMIT": "30M"}})
@pytest.mark.slow
def test_limit_evicts_the_oldest_but_never_what_is_in_use(cluster, crun, sh, squash, hold, name):
    paths = [squash(f"/shared/{name}{number}", number, padding_mb=8) for number in range(5)]
    job = hold(f"--container-image={paths[0]}")
    for path in paths[1:]:
        crun("true", container_image=path)

    kept = sh(f"for tree in $({TREES}); do cat $tree/content/marker 2>/dev/null || :; done", "cn1")
    assert sorted(kept.stdout.split()) == ["0", "4"]
    attached = cluster.srun(["cat", "/marker"], nodelist="cn1", container_name=f"{job.id}.0")
    assert attached.stdout == "0\n"


@OURS
@pytest.mark.cluster(enroot={"conf": {"ENROOT_DATA_PATH": "/mnt/data-$(id -u)"}})
@pytest.mark.slow
def test_where_no_overlay_can_mount_the_image_is_copied(crun, sh, data_path):
    # One overlay cannot hold another's upper layer.
    stack = "mount -t overlay -o lowerdir=l,upperdir=u,workdir=w,userxattr overlay /mnt"
    sh(f"cd /local; mkdir -m 1777 l u w; {stack}", "cn1", user="root")
    assert crun("rm -r /opt/packages; findmnt -no FSROOT /").stdout.startswith("/data-1001/")
    assert crun("ls /opt").stdout == "packages\n"
    assert data_path("cn1") == []


@OURS
def test_layers_are_downloaded_once(sh, make_image, name):
    make_image({"a": name}, repository=f"{name}:1")
    make_image({"a": name}, {"b": name}, repository=f"{name}:2")
    load = f"srun -w cn1 enroot load docker://registry.test#{name}"
    sh(f"{load}:1")
    assert "Downloading 1 missing layers" in sh(f"{load}:2").stderr
