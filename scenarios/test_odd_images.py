"""Any image that Docker starts, starts. No write into one follows a link out of it."""

import pytest
from oci_images import FOLDER, Symlink

pytestmark = pytest.mark.differs("enroot")

WRITTEN = [
    *(".lock", "etc/passwd", "etc/group", "etc/shadow", "etc/gshadow", "etc/localtime"),
    *("etc/apt/apt.conf.d/enroot", "etc/hosts", "etc/hostname", "etc/resolv.conf"),
    *("etc/rc", "etc/rc.local", "etc/environment", "etc/fstab", "var/mail/user1"),
]
FOLDERS = ["proc", "sys", "dev", "tmp", "var", "home", "usr/share", "etc/apt", "etc/skel"]
DEBIAN = {"etc/debian_version": "13\n", "etc/default/useradd": "CREATE_MAIL_SPOOL=yes\n"}
ODD = {
    "folders for files": {f"{path}/inside": "" for path in WRITTEN},
    "files for folders": dict.fromkeys(FOLDERS, "text"),
    "loops": {path: Symlink(f"/{path}") for path in [*WRITTEN, "tmp", "home", "var/run"]},
    "links above the root": {path: Symlink(f"../../../../{path}.real") for path in WRITTEN},
    "slxc's own names": {".enroot-overlay/lower": Symlink("/"), ".enroot": FOLDER},
}


@pytest.fixture
def ways_to_start(crun, sh, name):
    """Gives what a script prints in an unnamed container, a named one, and an image file."""

    def start(image, script):
        unnamed = crun(script, container_image=image, container_remap_root=True).stdout
        direct = f"""
            enroot import --output {name}.sqsh docker://{image}; enroot create {name}.sqsh
            for each in {name} {name}.sqsh; do enroot start --root $each sh -c '{script}'; done"""
        return (unnamed + sh(direct, "cn1").stdout).split()

    return start


@pytest.mark.parametrize("oddity", ODD)
def test_odd_things_where_the_hooks_write(make_image, ways_to_start, oddity):
    image = make_image(DEBIAN, ODD[oddity])
    assert ways_to_start(image, "cat /etc/hostname /proc/self/comm") == ["cn1", "cat"] * 3


def test_image_without_a_shell(cluster, sh, make_image, name):
    image = make_image({"bin/.wh.sh": ""}, WorkingDir="/app", Env=["A=1"], Cmd=["env"])
    step = cluster.srun(["/bin/pwd"], container_image=image, container_save=f"./{name}.sqsh")
    assert step.stdout == "/app\n"
    assert "A=1" in sh(f"enroot start {name}.sqsh", "cn1").stdout.split()
    assert "enroot-" not in sh(f"unsquashfs -l {name}.sqsh").stdout


def test_links_do_not_lead_a_write_to_the_users_file(make_image, ways_to_start, sh, name):
    sh(f"echo precious >/shared/{name}")
    beside = [f"{path}{end}" for path in WRITTEN for end in ("+", "-", ".enroot-new")]
    out = Symlink(f"/shared/{name}")
    image = make_image(DEBIAN, {"etc/shadow": ""}, dict.fromkeys([".lock", *beside], out))
    assert ways_to_start(image, "id -un") == ["root"] * 3
    assert sh(f"cat /shared/{name}").stdout == "precious\n"


@pytest.mark.parametrize(
    "config",
    [
        {"Entrypoint": [""]},
        {"Entrypoint": "env", "Cmd": [""]},
        {"Env": ["NO_VALUE", "=x", "PATH=/bin"], "Labels": {"a": None}, "Volumes": {"/": {}}},
        {"WorkingDir": "relative/folder", "Volumes": {"data": {}, "/bin/busybox": {}}},
    ],
    ids=str,
)
def test_odd_configuration(crun, make_image, config):
    step = crun("pwd", container_image=make_image(**config), container_entrypoint=True)
    assert step.stdout == f"/{config.get('WorkingDir', '')}\n"
