"""Saving a container as an image, with --container-save."""

import re

import pytest

pytestmark = pytest.mark.usefixtures("nodes_stay_in_service")


def test_saved_image_has_the_changes_and_none_of_the_mounts(crun, sh, name):
    saved = crun(
        "echo kept >/marker", container_save=f"{name}.sqsh", container_mounts="/shared:/mounted"
    )
    assert f"to {name}.sqsh" in saved.stderr
    assert (
        crun("cat /marker; test ! -e /mounted", container_image=f"./{name}.sqsh").stdout == "kept\n"
    )
    listing = sh(f"unsquashfs -lls {name}.sqsh").stdout
    assert " user1/" not in listing
    assert "/.lock" not in listing.replace("squashfs-root", "")


def test_step_may_save_over_its_own_image(crun, name):
    path = f"/shared/{name}.sqsh"
    crun("echo 1 >/marker", container_save=path)
    crun("echo 2 >>/marker", container_image=path, container_save=path)
    assert crun("cat /marker", container_image=path).stdout == "1\n2\n"


@pytest.mark.parametrize("ending", ["/", pytest.param("", marks=pytest.mark.differs("pyxis"))])
def test_directory_as_target_is_refused_before_the_task_runs(crun, sh, name, ending):
    sh(f"mkdir /shared/{name}; touch /shared/{name}/precious")
    result = crun("echo ran", container_save=f"/shared/{name}{ending}", check=False)
    assert result.stdout == ""
    assert "--container-save: target is a directory" in result.stderr
    sh(f"test -e /shared/{name}/precious")


@pytest.mark.differs("pyxis")
class TestSafety:
    def test_unwritable_target_is_refused_before_the_task_runs(self, crun):
        result = crun("echo ran", container_save="/etc/x.sqsh", check=False)
        assert (result.stdout, "directory is not writable" in result.stderr) == ("", True)

    def test_planted_link_does_not_redirect_the_clean_up(self, crun, sh, name):
        sh(f"mkdir {name}; touch {name}/precious")
        sh(f"ln -s /home/user1/{name} /shared/.{name}.1001.cn1.partial", user="user2")
        assert "is not a folder of yours" in crun("true", container_save=f"/shared/{name}").stderr
        sh(f"test -e {name}/precious")

    @pytest.mark.differs("enroot")
    def test_files_that_their_owner_may_not_read_are_saved(self, crun, name):
        script = """
            mkdir /d /e; for file in /a /b /d/f /e/f; do echo work >$file; done
            chmod 4111 /a; chmod 111 /d; chmod 0 /b /e"""
        crun(script, container_remap_root=True, container_save=f"./{name}")
        assert crun("cat /a /b /d/f /e/f", container_image=f"./{name}").stdout == "work\n" * 4

    def test_another_nodes_save_to_the_same_path_is_left_alone(self, crun, sh, name):
        """Its lock is free here, as it looks on a disk whose locks are local to each node."""
        begin = f"""if True:
            from slxc.guest.enroot.workspace import Workspace
            print(path := Workspace("/shared/{name}", {{}}).__enter__().path); open(path, "w")"""
        theirs = sh("PYTHONPATH=/opt/slxc/lib python3", "cn2", input=begin).stdout
        assert "exported" in crun("true", container_save=f"/shared/{name}").stderr
        sh(f"test -e {theirs}")

    def test_one_node_writes(self, crun, name):
        result = crun("hostname >/marker", nodes=2, container_save=f"/shared/{name}")
        assert result.stderr.count("exported container") == 1
        assert crun("cat /marker", container_image=f"/shared/{name}").stdout == "cn1\n"

    def test_failed_save_is_loud_and_spares_the_earlier_image(self, crun, sh, small_disk):
        small_disk("/mnt/small")
        sh("echo earlier >/mnt/small/image", "cn1")
        result = crun("echo work >/marker", container_save="/mnt/small/image")
        kept = re.search(r"the container is kept on cn1 as (\S+)\. ", result.stderr)[1]
        assert sh(f"enroot start {kept} cat /marker", "cn1").stdout == "work\n"
        assert "error: pyxis: failed to export container" in result.stderr
        assert "No space left" in result.stderr
        assert sh("cd /mnt/small; ls -A; cat image", "cn1").stdout == "image\nearlier\n"
