# Debian's testing, with today's engines and a user who is not root.
# shellcheck shell=sh disable=SC2034
suite=forky
packages=docker.io,docker-cli,podman,aardvark-dns,incus-base
backends="docker lxd"
user=runner
tests=tests/live/hosts
clusters="slurm.version = '24.11'"

prepare() {
    useradd --create-home --groups docker,incus-admin $user
    echo "$user ALL=(ALL) NOPASSWD: ALL" >/etc/sudoers.d/$user # as on a CI runner
    chown -R $user: /opt/cache /opt/checkout /opt/passed
    mkdir -p /etc/docker /etc/systemd/system/podman.socket.d
    echo '{"features": {"containerd-snapshotter": true}}' >/etc/docker/daemon.json
    printf '[Socket]\nListenStream=\nListenStream=/run/podman.sock\nSocketGroup=docker\n' \
        >/etc/systemd/system/podman.socket.d/for-users.conf
    systemctl --quiet enable podman.socket
}
