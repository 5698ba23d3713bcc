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


def test_pid_namespace(on_node, container):
    result = on_node(f"""
        ENROOT_UNSHARE_PID=yes enroot start {container} cat /proc/1/comm
        enroot start --pid {container} sh -c 'exit 7' || echo $?
        enroot start --pid {container} sh -c 'trap "exit 3" TERM; touch /up; sleep 60 & wait' &
        until enroot start {container} test -e /up; do sleep 0.05; done
        kill $!; wait $! || echo $?
    """)
    assert result.stdout.split() == ["cat", "7", "3"]


@pytest.mark.differs("pyxis", "enroot")
def test_exec_joins_a_pid_namespace_and_pyxis_refuses_one(on_node, crun, container):
    result = on_node(f"""
        enroot start --pid {container} sleep 60 &
        until row=$(enroot list -f | grep "^{container} .* sleep 60"); do sleep 0.05; done
        set -- $row; enroot exec $2 cat /proc/1/comm
        kill -9 $!
        while test -e /proc/$2/root/bin; do sleep 0.05; done
    """)
    assert result.stdout == "sleep\n"
    step = crun("true", env={"ENROOT_UNSHARE_PID": "y"}, check=False)
    assert "ENROOT_UNSHARE_PID is on" in step.stderr


def test_batch_script_names_its_container(on_node, container):
    script = f"#!/usr/bin/enroot batch\n#ENROOT_ROOTFS={container}\n{SCRIPT}"
    on_node("cat >recipe; chmod +x recipe; touch empty", input=script)
    assert on_node("./recipe id -u").stdout == "rc got id -u\n0\n"
    missing = on_node("enroot batch empty", check=False)
    assert "[ERROR] Missing directive ENROOT_ROOTFS in empty" in missing.stderr


def test_bundle_runs_without_enroot(on_node, container):
    result = on_node(f"""
        mkdir -p config/hooks.d; echo 'machine x login y password z' >config/.credentials
        echo 'echo "/srv /data" | enroot-mount --root "$ENROOT_ROOTFS" -' >config/hooks.d/1.sh
        chmod +x config/hooks.d/1.sh
        enroot export -o app.sqsh {container} >/dev/null
        ENROOT_CONFIG_PATH=$PWD/config enroot bundle -a -c -d 'My app' app.sqsh >/dev/null
        cat >without-enroot <<'SCRIPT'
        for folder in /etc/enroot /usr/lib/enroot /opt/slxc; do mount -t tmpfs none $folder; done
        for file in /usr/bin/enroot*; do mount --bind /dev/null $file; done
        exec sudo -u user1 "$@"
        SCRIPT
        run() {{ sudo unshare --mount sh -e without-enroot ./app.run "$@"; }}
        run --info | grep Description
        run -q; run -q -e A=1 sh -c 'echo $A; ls /data; exit 5' || echo $?
        run -q --extract; cat app/marker; find app -name .credentials
        printf X | dd of=app.run bs=1 seek=100000 conv=notrunc status=none
        run -q 2>/dev/null || echo refused
    """)
    lines = ["Description: My app", "default command", "1", "images", "5", "here", "refused"]
    assert result.stdout.splitlines() == lines


def test_info(on_node):
    lines = on_node("ENROOT_MAX_CONNECTIONS=3 enroot info").stdout.splitlines()
    assert lines[:2] == ["Enroot version: 4.1.2", "Config file: /etc/enroot/enroot.conf"]
    assert {"  ENROOT_MAX_CONNECTIONS=3", "  ENROOT_LOGIN_SHELL=true"} <= set(lines[4:])


def test_login_follows_the_images_login_defs(on_node, make_image, name):
    defs = (
        "DEFAULT_HOME yes\nMAIL_CHECK_ENAB yes\nENV_TZ TZ=CET\nULIMIT 2048\nMOTD_FILE /etc/motd\n"
    )
    image = make_image({"etc/login.defs": defs, "etc/motd": "welcome\n"})
    result = on_node(f"""
        enroot load --name {name} docker://{image} >/dev/null
        enroot start {name} sh -c 'echo $MAIL $TZ; grep "file size" /proc/self/limits | head -n1'
        enroot start {name} rm /etc/rc; enroot start {name} </dev/null
        enroot start {name} sh -c 'echo closed >/etc/nologin'
        enroot start {name} echo user; enroot start --root {name} echo root
    """)
    assert result.stdout.split() == [
        *("/var/mail/user1", "CET", "Max", "file", "size", "1048576", "1048576", "bytes"),
        *("welcome", "closed", "root"),
    ]


def test_sharp_hook_is_there_for_a_site_to_turn_on(on_node, container):
    result = on_node(f"""
        mkdir hooks.d; cp /usr/share/enroot/hooks.d/50-sharp.sh hooks.d
        export ENROOT_SYSCONF_PATH=$PWD MELLANOX_VISIBLE_DEVICES=all SLURM_JOB_NUM_NODES=4
        export SLURM_JOB_ID=1 SLURM_STEP_ID=0 SLURM_STEP_NUM_NODES=4
        for network in sharp other; do
            export SLURM_NETWORK=$network
            enroot start {container} sh -c 'echo =$NCCL_SHARP_GROUP_SIZE_THRESH'
        done
    """)
    assert result.stdout.split() == ["=4", "="]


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
