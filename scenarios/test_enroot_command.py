"""The `enroot` command, as users and site scripts call it."""

import pytest

SCRIPT = """\
#ENROOT_REMAP_ROOT=y
greeting=hello
environ() { echo "FROM_SCRIPT=${greeting}"; }
hooks() { echo hooked >"${ENROOT_ROOTFS}/tmp/hook"; }
mounts() { echo "/srv /data"; }
rc() { echo "rc got $*"; exec "$@"; }
"""


@pytest.fixture
def on_node(cluster, sh, name):
    """Runs a script on cn1, in a folder of its own, once the prolog has made enroot's paths."""
    cluster.srun(["mkdir", name], nodelist="cn1")
    return lambda script, **options: sh(script, "cn1", workdir=name, **options)


@pytest.fixture
def container(on_node, make_image, name):
    image = make_image({"marker": "here\n"}, Cmd=["echo", "default command"])
    on_node(f"enroot load --name {name} docker://{image}")
    return name


def test_import_create_start_export_remove(on_node, make_image, name):
    make_image({"marker": "here\n"}, repository=f"team/{name}:1")
    result = on_node(f"""
        enroot import docker://registry.test#team/{name}:1 >/dev/null
        ls
        enroot create team+{name}+1.sqsh >/dev/null
        enroot start team+{name}+1 sh -c 'echo more >>/marker'
        enroot export -o out.sqsh team+{name}+1 >/dev/null
        enroot remove -f team+{name}+1
        enroot list >listed
        grep {name} listed || echo gone
        enroot start out.sqsh cat /marker
    """)
    assert result.stdout.split() == [f"team+{name}+1.sqsh", "gone", "here", "more"]


def test_start_runs_the_default_command_with_only_the_variables_asked_for(on_node, container):
    assert on_node(f"enroot start {container}").stdout == "default command\n"
    script = f"A=1 B=2 enroot start -e A --env C=3 -m /srv:/data --root {container} sh -c"
    assert on_node(f"{script} 'echo $A$B$C; id -u; ls /data'").stdout == "13\n0\nimages\n"
    assert on_node(f"enroot start {container} sh -c 'exit 9'", check=False).returncode == 9


def test_conf_script(on_node, container):
    on_node("cat >conf.sh", input=SCRIPT)
    look = "echo $FROM_SCRIPT; id -u; cat /tmp/hook; ls /data"
    result = on_node(f"enroot start --conf conf.sh {container} sh -c '{look}'")
    assert result.stdout.splitlines() == [f"rc got sh -c {look}", "hello", "0", "hooked", "images"]


def test_list_and_exec_find_a_running_container(on_node, container):
    result = on_node(f"""
        enroot start -e A=1 {container} sh -c 'touch /tmp/live; exec sleep 60' &
        until enroot list -f | grep -q "^{container} *$! *sleep"; do sleep 0.05; done
        enroot list -f | head -1
        enroot exec -e B=2 $! sh -c 'echo $A$B; ls /tmp'
        kill $!
    """)
    header = ["NAME", "PID", "COMM", "STATE", "STARTED", "TIME", "MNTNS", "USERNS", "COMMAND"]
    assert result.stdout.split() == [*header, "12", "live"]


def test_remove_asks(on_node, container):
    on_node(f"echo n | enroot remove {container}; enroot list | grep -qx {container}")
    on_node(f"echo y | enroot remove {container}")
    assert container not in on_node("enroot list").stdout


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("create /etc/passwd", "[ERROR] Invalid image format: /etc/passwd"),
        ("create -n a/b /srv/images/debian.sqsh", "[ERROR] Invalid argument: a/b"),
        ("start absent", "[ERROR] No such file or directory: "),
        ("import ftp://registry.test/x", "[ERROR] Invalid argument: ftp://registry.test/x"),
        ("import docker://registry.test#UPPER", "[ERROR] Invalid image reference: "),
        (
            "import -a amd64 docker://registry.test#debian",
            "[ERROR] Unsupported architecture: amd64",
        ),
        ("import -o /etc/passwd docker://registry.test#debian", "File already exists: /etc/passwd"),
        ("exec 999999 true", "[ERROR] Process not found: 999999"),
        pytest.param(
            "remove -f ..", "[ERROR] Invalid argument: ..", marks=pytest.mark.differs("enroot")
        ),
    ],
)
def test_mistakes(on_node, command, message):
    result = on_node(f"enroot {command}", check=False)
    assert (result.returncode, message in result.stderr) == (1, True)


@pytest.mark.parametrize(
    ("arguments", "status"), [("help", 0), ("list -h", 0), ("", 1), ("--help", 1), ("list -x", 1)]
)
def test_usage(on_node, arguments, status):
    result = on_node(f"enroot {arguments}", check=False)
    assert (result.returncode, result.stdout[:13]) == (status, "Usage: enroot")


def test_version(on_node):
    assert on_node("enroot version").stdout == "4.1.2\n"


def test_works_on_the_login_node(sh, image):
    assert sh(f"enroot start {image} ls /opt").stdout == "packages\n"


@pytest.mark.differs("enroot")
def test_unnamed_container_of_a_running_step_can_be_exported(on_node, hold, image):
    job = hold(f"--container-image={image}", "echo live >/marker")
    on_node(f"enroot export -o live.sqsh pyxis_{job.id}.0")
    assert on_node("enroot start live.sqsh cat /marker").stdout == "live\n"


@pytest.mark.differs("enroot")
def test_site_may_wrap_a_stock_hook(on_node, container):
    result = on_node(f"""
        mkdir hooks.d
        echo 'ENROOT_MOUNT_HOME=y exec /etc/enroot/hooks.d/10-home.sh' >hooks.d/1.sh
        chmod +x hooks.d/1.sh
        ENROOT_CONFIG_PATH=$PWD enroot start --root {container} ls /root/{container}
    """)
    assert result.stdout == "hooks.d\n"


def test_infiniband_on_a_node_without_any(crun):
    assert not crun("true", env={"MELLANOX_VISIBLE_DEVICES": "all"}, check=False).ok
    assert crun("true", env={"MELLANOX_VISIBLE_DEVICES": "none"}).ok


@pytest.mark.differs("enroot")  # whose hook reads more of sysfs than this stand-in has
def test_infiniband_devices_are_chosen_by_index(on_node, container):
    stand_in = """
        for folder in /sys/bus /sys/class /dev/infiniband; do
            mkdir -p $folder; mount -t tmpfs stand-in $folder
        done
        for n in 0 1; do
            device=/sys/bus/pci/drivers/mlx5_core/0000:0$n:00.0
            mkdir -p $device/infiniband/mlx5_$n $device/infiniband_verbs/uverbs$n
            touch /dev/infiniband/uverbs$n /dev/infiniband/rdma_cm
        done
        mkdir /sys/class/infiniband /sys/class/infiniband_verbs
        echo 6 >/sys/class/infiniband_verbs/abi_version
    """
    look = f"enroot start {container} ls /dev/infiniband /sys/class/infiniband{{,_verbs}}"
    script = f"{stand_in}\nsudo -u user1 MELLANOX_VISIBLE_DEVICES=1 {look}"
    result = on_node('sudo unshare --mount bash -ec "$(cat)"', input=script)
    names = [word for word in result.stdout.split() if ":" not in word]
    assert names == ["rdma_cm", "uverbs1", "mlx5_1", "abi_version", "uverbs1"]
