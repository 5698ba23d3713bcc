"""Engines that a test may restart, switch off and join together. They reach only each other."""

import base64
import json
import os
import secrets
import subprocess
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import gettempdir

import docker
import pylxd
import requests
from filelock import FileLock, Timeout

from slxc.parallel import in_parallel
from slxc.waiting import NotYet, wait_for

SCRIPT = Path(__file__).parents[2] / "scripts/engine-apart.sh"
AS_ROOT = ["sudo", "--non-interactive"] if os.getuid() else []
SWITCH = "ip link add switch up type bridge mcast_snooping 0; echo $$; read -r _"
PIPES = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "bufsize": 1}
PROJECT = {"project": "slxc"}
PREFIX = f"slxc-engines{os.getuid()}-"
SILENCE = (
    docker.errors.DockerException,
    pylxd.exceptions.ClientConnectionFailed,
    pylxd.exceptions.LXDAPIException,
    requests.RequestException,
)


class OwnEngine:
    def __init__(self, kind, site, number, switch):
        self.kind, self.name, self.ip = kind, f"host{number}", f"10.99.0.{number}"
        self.folder = site / self.name
        self.folder.mkdir()
        self.address = f"unix://{self.folder}/unix.socket"
        self.host = self.address if kind == "docker" else self.name
        """As cluster.toml names it."""
        self.cluster = site.name.removeprefix("slxc-")
        """A cluster's name that lets the clean-up find the cgroups of its LXD nodes."""
        self._command = [*AS_ROOT, "nsenter", f"--net=/proc/{switch}/ns/net", SCRIPT]
        self._command += [kind, self.folder, str(number)]

    @property
    def env(self):
        """Makes it slxc's engine."""
        return (
            {"DOCKER_HOST": self.address}
            if self.kind == "docker"
            else {"LXD_DIR": str(self.folder)}
        )

    def client(self):
        if self.kind == "docker":
            return docker.APIClient(self.address)
        return pylxd.Client(str(self.folder / "unix.socket"), timeout=60)

    def objects(self):
        """The names of its containers, and of slxc's networks and volumes, labelled or not."""
        if self.kind == "docker":
            api = self.client()
            found = [*api.networks(), *(api.volumes()["Volumes"] or [])]
            names = [each["Names"][0].lstrip("/") for each in api.containers(all=True)]
            return names + [each["Name"] for each in found if each["Name"].startswith("slxc")]
        api = self.client().api
        paths = [api.instances, api.networks, api.storage_pools["slxc"].volumes.custom]
        found = [url for path in paths for url in path.get(params=PROJECT).json()["metadata"] or []]
        return [url for url in found if "/slxc" in url]

    def switch_on(self):
        self._machine = subprocess.Popen(self._command, **PIPES)

    def switch_off(self):
        """As in a power cut: the engine and its containers get no notice."""
        if self._machine.returncode is None:
            self._machine.communicate(timeout=120)

    def restart(self):
        """As `systemctl restart` would."""
        self._machine.stdin.write("restart\n")
        assert self._machine.stdout.readline() == "stopped\n"
        self.wait()

    def wait(self):
        def answers():
            assert self._machine.poll() is None, f"{SCRIPT.name} failed. It needs root or sudo."
            try:
                client = self.client()
                if self.kind == "lxd" and client.server_clustered:
                    member = client.cluster.members.get(self.name)
                    if member.status != "Online":  # until the others' next heartbeat
                        raise NotYet(member.message)
            except SILENCE as error:
                log = self.folder / "log"
                raise NotYet(log.read_text()[-2000:] if log.exists() else error) from None

        wait_for(f"{self.kind} on {self.name}", answers, timeout=180)


@contextmanager
def own_engines(kind, count):
    """They end with this process, however it ends. The next run removes their files."""
    for claim in Path(gettempdir()).glob(f"{PREFIX}*.lock"):
        try:
            with FileLock(claim, timeout=0):
                _remove(claim.with_suffix(""))
        except Timeout:
            continue
    site = Path(gettempdir(), PREFIX + secrets.token_hex(3))  # short, as sockets' paths must be
    with FileLock(site.with_suffix(".lock")), ExitStack() as clean_up:
        site.mkdir()
        clean_up.callback(_remove, site)
        command = [*AS_ROOT, "unshare", "--net", "sh", "-ec", SWITCH]
        switch = int(clean_up.enter_context(subprocess.Popen(command, **PIPES)).stdout.readline())
        engines = [OwnEngine(kind, site, number + 1, switch) for number in range(count)]
        for engine in engines:
            engine.switch_on()
            clean_up.callback(engine.switch_off)
        in_parallel(OwnEngine.wait, engines)
        if count > 1:
            (_form_swarm if kind == "docker" else _form_lxd_cluster)(*engines)
        yield engines


def _form_swarm(first, *others):
    manager = first.client()
    manager.init_swarm(advertise_addr=first.ip)
    token = manager.inspect_swarm()["JoinTokens"]["Worker"]
    for each in others:
        each.client().join_swarm([first.ip], token, advertise_addr=each.ip)


def _form_lxd_cluster(first, *others):
    def put(client, **body):
        started = client.api.cluster.put(json={"enabled": True, **body})
        client.operations.wait_for_operation(started.json()["operation"])

    leader = first.client()
    leader.api.patch(json={"config": {"core.https_address": f"{first.ip}:8443"}})
    put(leader, server_name=first.name)
    for each in others:
        invited = leader.api.cluster.members.post(json={"server_name": each.name})
        put(
            each.client(),
            server_name=each.name,
            server_address=f"{each.ip}:8443",
            cluster_address=f"{first.ip}:8443",
            cluster_certificate=first.client().host_info["environment"]["certificate"],
            cluster_password=_join_token(invited.json()["metadata"]["metadata"]),
        )


def _join_token(invitation):
    fields = {"server_name": invitation["serverName"], "expires_at": invitation["expiresAt"]}
    fields |= {key: invitation[key] for key in ("fingerprint", "addresses", "secret")}
    return base64.b64encode(json.dumps(fields).encode()).decode()


def _remove(site):
    ours = f"*{site.name.removeprefix('slxc-')}*"
    cgroups = ["find", "/sys/fs/cgroup", "-ignore_readdir_race", "-type", "d", "-path", ours]
    subprocess.run([*AS_ROOT, *cgroups, "-delete"])
    subprocess.run([*AS_ROOT, "rm", "-rf", "--one-file-system", site, f"{site}.lock"], check=True)
