"""An unnamed container behaves as a plain folder, and is its step's alone."""

import pytest
from oci_images import HardLink, Symlink

# Perl's rename is the bare system call, where mv would copy instead.
RENAME = """rename() { perl -e 'rename($ARGV[0], $ARGV[1]) or die "@ARGV: $!\\n"' "$@"; }\n"""
LISTING = (
    "find . -printf '%p %y %m %n %s %T@ %l\\n' | sed -E 's/( d [0-9]+) [0-9]+ [0-9]+/\\1/' | sort"
)


@pytest.mark.parametrize("remaps", [False, True])
def test_folder_of_the_image_is_renamed_whole(crun, remaps):
    script = f"""{RENAME}
        touch /usr/share/doc/apt/new; chmod 555 /usr/share/doc/bash
        (cd /usr/share/doc; {LISTING}) >/tmp/before
        cd /usr; rename share/doc/ /var/moved
        (cd /var/moved; {LISTING}) | diff /tmp/before -
        test ! -e /usr/share/doc; ls -A /usr/share /var | grep -c enroot || :"""
    assert crun(script, container_remap_root=remaps).stdout == "0\n"


def test_every_task_may_rename_and_a_failing_rename_keeps_its_reason(crun):
    script = f"""{RENAME}
        set -- /opt /srv /mnt; shift $SLURM_LOCALID
        rename $1 $1.moved; ls -d $1.moved
        rename /usr/share /usr/lib 2>&1 || rename /usr/games /tmp/games 2>&1 || :"""
    assert sorted(set(crun(script, ntasks=3, overcommit=True).stdout.splitlines())) == [
        "/mnt.moved",
        "/opt.moved",
        "/srv.moved",
        "/usr/games /tmp/games: Invalid cross-device link",
        "/usr/share /usr/lib: Directory not empty",
    ]


def test_two_names_of_a_file_stay_one_file(crun):
    script = f"""{RENAME}
        cd /usr/bin
        for file in ls gunzip; do ln $file second; rename second $file; rm second; done
        echo mark >>gunzip; tail -n1 uncompress"""
    assert crun(script).stdout == "mark\n"


def test_package_may_turn_a_folder_into_a_file(crun):
    script = """
        cd /tmp; mkdir -p old/DEBIAN old/opt/packages new/DEBIAN new/opt
        printf 'Package: p\\nArchitecture: all\\nMaintainer: p\\nDescription: p\\n' >control
        (cat control; echo Version: 1) >old/DEBIAN/control; : >old/opt/packages/hello.deb
        (cat control; echo Version: 2) >new/DEBIAN/control; echo file >new/opt/packages
        for each in old new; do dpkg-deb --build $each; dpkg --install $each.deb; done >/dev/null
        cat /opt/packages"""
    assert crun(script, container_remap_root=True).stdout == "file\n"


def test_renames_work_in_the_entrypoint_and_nothing_outlives_the_step(cluster, crun, make_image):
    image = make_image(
        {"app/a": "1", "app/b": HardLink("app/a"), "app/l": Symlink("a")},
        Entrypoint=["sh", "-c", 'ls -i /app/a >/inode; mv /app /moved; exec "$@"', "sh"],
    )
    result = crun("ls -i /moved/b; cat /inode", container_image=image, container_entrypoint=True)
    moved, _, original, _ = result.stdout.split()
    assert moved == original  # so mv did not copy
    assert not cluster.node("cn1").host.process.filter(user="user1")


@pytest.mark.differs("pyxis", "enroot")
def test_it_is_an_overlay_unless_turned_off(crun):
    script = "stat --file-system --format=%T /"
    assert crun(script).stdout == "overlayfs\n"
    assert crun(script, env={"ENROOT_ROOTFS_OVERLAY": "n"}).stdout != "overlayfs\n"


@pytest.mark.differs("pyxis")
def test_step_spares_a_named_container_that_has_its_name(cluster, image, data_path):
    with cluster.salloc(nodelist="cn1") as job:
        named = {"container_name": f"{job.id}.1"}
        job.srun(["touch", "/precious"], container_image=image, **named)
        job.srun(["test", "!", "-e", "/precious"], container_image=image)
        job.srun(["test", "-e", "/precious"], **named)
        assert [each for each in data_path("cn1") if f"_{job.id}." in each] == [f"pyxis_{job.id}.1"]


@pytest.mark.differs("pyxis")
@pytest.mark.cluster(enroot={"conf": {"ENROOT_DATA_PATH": "${HOME}/${PLACE:-containers}"}})
class TestDataPathInSharedHomes:
    @pytest.mark.slow
    def test_each_node_gets_a_container_of_its_own(self, crun, sh):
        for _ in range(4):
            step = crun("hostname >>/nodes; sleep 0.2; cat /nodes", nodes=2)
            assert sorted(step.stdout.split()) == ["cn1", "cn2"]
        assert sh("ls -A containers").stdout == ""

    @pytest.mark.parametrize("export", ["A=1", "NONE"])
    def test_export_does_not_hide_a_named_container(self, sh, image, name, export):
        result = sh(f"""
            export PLACE={name}
            srun --container-image={image} --container-name=c touch /marker
            srun --export={export} --container-name=c --container-save=./{name}.sqsh \\
                /bin/sh -c 'ls /marker; env | grep -e PLACE -e CARRIED || :'
            ls {name}.sqsh""")
        assert result.stdout.split() == ["/marker", f"{name}.sqsh"]
