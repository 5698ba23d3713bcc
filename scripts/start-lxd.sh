#!/bin/sh
# Makes sure that LXD or Incus answers: installs the distribution's LXD if there is neither, and starts it.
set -eu
scripts=$(cd "$(dirname "$0")" && pwd)
. "$scripts/common.sh"
log=/var/log/lxd/lxd.log

# Ubuntu ships `lxd` and `lxc` as stubs, which would install the snap without a word.
have_lxd() { [ -e /snap/bin/lxd ] || { have lxd && ! dpkg -S /usr/sbin/lxd 2>/dev/null | grep -q ^lxd-installer; }; }
answers() { { { have_lxd && lxc query local:/1.0; } || incus query local:/1.0; } >/dev/null 2>&1; }

install_engine() {
    say "no LXD or Incus found; installing the distribution's"
    as_root apt-get -qq update || true
    # Ubuntu has LXD only as a snap, and Incus as a package.
    if apt-cache show lxd 2>/dev/null | grep -q liblxc; then package=lxd; else package=incus; fi
    install_packages $package dnsmasq-base btrfs-progs nftables
    installed=yes
}

start_with_systemd() {
    if have snap && snap list lxd >/dev/null 2>&1; then
        as_root snap start lxd
    else
        as_root systemctl start "$engine.socket" "$engine"
    fi
}

start_without_systemd() {
    [ "$engine" = lxd ] || die "start Incus yourself: without systemd, slxc starts only LXD"
    say "LXD gets a network namespace of its own, so its nodes have no route out"
    # shellcheck disable=SC2016
    as_root env PATH="$PATH:/usr/sbin:/sbin" sh -c \
        'cd / && exec setsid --fork unshare --net --mount "$1" </dev/null >>"$0" 2>&1' \
        $log "$scripts/lxd-apart.sh"
}

# Docker makes the host drop what it forwards, which includes all that crosses a bridge.
open_dockers_firewall() {
    [ -e /sys/class/net/docker0 ] && as_root iptables -S DOCKER-USER >/dev/null 2>&1 || return 0
    for side in -i -o; do
        as_root iptables -C DOCKER-USER $side slxc+ -j ACCEPT 2>/dev/null && continue
        say "letting slxc's bridges through Docker's firewall: iptables -I DOCKER-USER $side slxc+ -j ACCEPT"
        as_root iptables -I DOCKER-USER $side slxc+ -j ACCEPT
    done
}

# The user chose an engine, so it is not ours to start. slxc explains if it does not answer.
[ -z "${LXD_DIR:-}${INCUS_DIR:-}" ] || exit 0

installed=no
if ! answers; then
    have_lxd || have incus || install_engine
    if have_lxd; then engine=lxd client=lxc group=lxd; else engine=incus client=incus group=incus-admin; fi
    say "starting $engine"
    if [ -d /run/systemd/system ]; then start_with_systemd; else start_without_systemd; fi
    await "$engine" $log as_root $client query local:/1.0
    answers || [ $installed = no ] || admit_user $group "/var/lib/$engine/unix.socket"
fi
[ ! -d /run/systemd/system ] || open_dockers_firewall
