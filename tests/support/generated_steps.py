"""Images, and steps to run in them, from a seed."""

import random
from typing import NamedTuple

from oci_images import FOLDER, HardLink, Symlink

_USERS = "root:x:0:0:root:/root:/bin/sh\napp:x:500:500::/app:/bin/sh\n"
# Each list has the alternatives for one trait of an image.
_FILES = [
    [{"etc/passwd": _USERS}, {"etc/passwd": _USERS + "user1:x:7:7::/other:/bin/ash\n"}],
    [{"etc/group": "root:x:0:\napp:x:500:app,ghost\n"}, {"etc/group": "staff:*:2001:\n"}],
    [{"etc/shadow": "root:*:1:0:99999:7:::\napp:!:1::::::\n"}],
    [
        {"etc/login.defs": f"DEFAULT_HOME yes\n{lines}\n"}
        for lines in (
            "UMASK 027",
            "UMASK 022\nUSERGROUPS_ENAB yes",
            "ENV_PATH PATH=/bin:/opt/bin\nENV_SUPATH PATH=/sbin:/bin",
            "MAIL_CHECK_ENAB yes\nENV_TZ TZ=CET\nULIMIT 100000",
            "CREATE_HOME no",
        )
    ],
    [{"etc/default/useradd": text} for text in ("SHELL=/bin/ash\n", "CREATE_MAIL_SPOOL=yes\n")],
    [{"etc/skel/.profile": "export FROM_SKELETON=1\n", "etc/skel/notes/a": "a"}],
    [{"etc/profile": "export FROM_PROFILE=$USER PATH=$PATH:/profile\n"}],
    [{"etc/locale.conf": "LANG=de_DE.UTF-8\nLC_TIME=C\nLC_ALL=C\n"}],
    [{"etc/debian_version": "13\n", "etc/apt/apt.conf.d": FOLDER}],
    [{"root": FOLDER}, {"home/user1/own": "1"}],
    [{"run": FOLDER, "var/run": Symlink("../run")}, {"run": FOLDER, "var/run": Symlink("/run")}],
    [{"data/a": "1", "data/b": HardLink("data/a"), "data/c": Symlink("a")}, {"data": FOLDER}],
]
_CONFIG = [
    [{"Env": env} for env in (["A=image", "PATH=/bin"], ["B=two words", "Q='quoted'", "E="])],
    [{"WorkingDir": each} for each in ("/app", "/data", "/with space")],
    [{"Entrypoint": ["sh", "-c", 'export BY=entrypoint; cd /etc; exec "$@"', "sh"]}],
    [{"Cmd": ["echo", "default"]}],
    [{"Volumes": {"/etc": {}}}],
]
_OPTIONS = [
    ["--container-remap-root", "--no-container-remap-root"],
    ["--container-writable", "--container-readonly"],
    ["--container-mount-home", "--no-container-mount-home"],
    ["--container-entrypoint", "--no-container-entrypoint"],
    ["--container-workdir=/etc", "--container-workdir=/absent"],
    ["--container-env=A", "--container-env=A,B,LANG,UNSET"],
    ["--container-unshare=uts", "--container-unshare=ipc,uts"],
    [
        f"--container-mounts={each}"
        for each in (
            "/srv/images",
            "/srv/images:/data:ro",
            "/etc/debian_version:/new/deep/file",
            "tmpfs:/scratch,/srv:/scratch/srv:ro+nosuid",
            "umount:/tmp",
            "/absent:/x",
        )
    ],
]
_VARIABLES = [
    [{"A": "job"}, {"A": "", "B": "job"}],
    [{"LANG": "C.UTF-8"}, {"TERM": "xterm"}],
    [{"ENROOT_LOGIN_SHELL": "n"}],
    [{"ENROOT_RESTRICT_DEV": "n"}],
    [{"ENROOT_REMAP_ROOT": "y"}, {"ENROOT_MOUNT_HOME": "y"}, {"ENROOT_ROOTFS_WRITABLE": "n"}],
    [{"PYTORCH_VERSION": "2"}],
    [{"PYXIS_CONTAINER_WORKDIR": "/bin"}, {"PYXIS_CONTAINER_REMAP_ROOT": "1"}],
]
_ACTIONS = [
    "true",
    "exit 3",
    "echo more >>/data/a; cat /data/b",
    "ls -i /bin/busybox >/tmp/i; mv /bin/ /moved; /moved/busybox mv /moved /bin; ls /bin/sh",
    "mkdir -p /new/work; echo x >/new/work/f; chmod 4750 /new/work/f; chown 5:5 /new/work/f",
    "rm -rf /data /etc/login.defs; ls /",
]


class Step(NamedTuple):
    options: list[str]
    variables: dict[str, str]
    action: str
    is_named: bool


def image_of(seed):
    """Its files, and its configuration."""
    choices = random.Random(f"image {seed}")
    return _merged(_some(choices, _FILES, 0.6)), _merged(_some(choices, _CONFIG, 0.5))


def steps_of(seed, count):
    choices = random.Random(f"steps {seed}")
    return [
        Step(
            _some(choices, _OPTIONS, 0.3),
            _merged(_some(choices, _VARIABLES, 0.25)),
            choices.choice(_ACTIONS),
            choices.random() < 0.5,
        )
        for _ in range(count)
    ]


def _some(choices, traits, chance):
    return [choices.choice(each) for each in traits if choices.random() < chance]


def _merged(tables):
    return {key: value for each in tables for key, value in each.items()}
