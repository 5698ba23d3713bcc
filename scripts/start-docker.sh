#!/bin/sh
# Makes sure that a Docker engine answers: installs the distribution's if there is none, and starts it.
set -eu
. "$(dirname "$0")/common.sh"
log=/var/log/docker.log

answers() { docker version >/dev/null 2>&1; }
runs() { [ "$(cat "/proc/$(as_root cat "$1" 2>/dev/null)/comm" 2>/dev/null)" = "$2" ] && ! is_zombie "$1"; }
is_zombie() { grep -q '^State:.Z' "/proc/$(as_root cat "$1")/status"; }

install_engine() {
    say "no Docker engine found; installing the distribution's"
    install_packages docker.io iptables
    have docker || install_packages docker-cli
    installed=yes
}

start_without_systemd() {
    runs /run/docker.pid dockerd && return
    # A killed engine leaves process ids that may now be another program's, and would not start over them.
    as_root rm -f /run/docker.pid
    runs /run/docker/containerd/containerd.pid containerd ||
        as_root rm -f /run/docker/containerd/containerd.pid
    # On cgroup v1, a relative parent keeps containers within whatever limits we run under.
    [ -e /sys/fs/cgroup/cgroup.controllers ] || set -- --cgroup-parent=docker
    as_root env PATH="$PATH:/usr/sbin:/sbin" \
        sh -c 'cd / && exec setsid --fork dockerd "$@" </dev/null >>"$0" 2>&1' $log "$@"
}

answers && exit
# The user chose an engine, so it is not ours to start. slxc explains if it does not answer.
[ -z "${DOCKER_HOST:-}" ] || exit 0
[ "$(docker context show 2>/dev/null || echo default)" = default ] || exit 0

installed=no
have dockerd || install_engine
say "starting the Docker engine"
if [ -d /run/systemd/system ]; then as_root systemctl start docker; else start_without_systemd; fi

await docker $log as_root docker version
answers || [ $installed = no ] || admit_user docker /run/docker.sock
