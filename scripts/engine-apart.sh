#!/bin/sh
# usage: engine-apart.sh docker|lxd FOLDER NUMBER
# Runs an engine for tests as if on a machine of its own, until a line or the end of stdin switches
# that off. Start it in a network namespace with a bridge named `switch`, which is its only link.
# Its address there is 10.99.0.NUMBER, and all that it stores is in FOLDER.
set -eu
engine=$1 folder=$2 number=$3

if [ $$ != 1 ]; then
    ip link delete "port$number" 2>/dev/null || true
    exec 3</proc/self/ns/net
    exec unshare --net --mount --uts --pid --mount-proc --kill-child "$0" "$@"
fi

ip link add eth0 address "02:00:00:00:01:0$number" type veth peer name "port$number" netns /proc/self/fd/3
nsenter --net=/proc/self/fd/3 ip link set "port$number" master switch up
exec 3<&-
ip address add "10.99.0.$number/24" dev eth0
ip link set eth0 up
ip link set lo up
ip route add default dev eth0
hostname "${folder##*/}"
mount -t tmpfs run /run

start_docker() {
    echo '{}' >/run/daemon.json
    exec dockerd --config-file=/run/daemon.json --host="unix://$folder/unix.socket" \
        --data-root="$folder/data" --exec-opt=native.cgroupdriver=cgroupfs \
        --cgroup-parent="$(basename "${folder%/*}")"
}
start_lxd() {
    export LXD_DIR="$folder"
    [ ! -e /run/lxd-has-run ] || exec lxd --group lxd
    : >/run/lxd-has-run
    exec "$(dirname "$0")/lxd-apart.sh"
}

# Each line `restart` ends the daemon in an orderly way and starts it again.
while "start_$engine" </dev/null >>"$folder/log" 2>&1 & read -r order && [ "$order" = restart ]; do
    kill $!
    wait $! || true
    echo stopped
done
