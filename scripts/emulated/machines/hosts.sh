# Debian's testing, with today's engines and a user who is not root.
# shellcheck shell=sh disable=SC2034
suite=forky
architecture=amd64
packages=docker.io,docker-cli,podman,aardvark-dns,incus-base,dnsmasq-base,btrfs-progs,nftables
backends="docker lxd"
user=runner
tests=tests/live/hosts/test_engines.py
clusters="slurm.version = '24.11'"

prepare() {
    usermod --append --groups docker,incus-admin $user
    mkdir -p /etc/docker /etc/systemd/system/podman.socket.d
    echo '{"features": {"containerd-snapshotter": true}}' >/etc/docker/daemon.json
    printf '[Socket]\nListenStream=\nListenStream=/run/podman.sock\nSocketGroup=docker\n' \
        >/etc/systemd/system/podman.socket.d/for-users.conf
    systemctl --quiet enable podman.socket
}
