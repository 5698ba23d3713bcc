#!/bin/sh
# usage: setup-host.sh BACKEND...
# Prepares the host: the image builder's tools, an AppArmor profile where one is needed, and engines.
set -eu
scripts=$(dirname "$0")
. "$scripts/common.sh"

for backend; do
    [ -e "$scripts/start-$backend.sh" ] || die "there is no back end $backend. Write BACKEND=docker or BACKEND=lxd"
done
# Elsewhere a container builds the images.
! have apt-get || install_packages mmdebstrap squashfs-tools-ng uidmap gpg debian-archive-keyring iproute2

restriction=/proc/sys/kernel/apparmor_restrict_unprivileged_userns
profile=/etc/apparmor.d/slxc-node
if [ "$(cat $restriction 2>/dev/null)" = 1 ] && [ ! -e $profile ]; then
    say "AppArmor restricts user namespaces here; installing $profile, which allows them in nodes"
    as_root install -m 644 "$scripts/../images/slxc-node.apparmor" $profile
    as_root apparmor_parser -r $profile
fi

for backend; do
    "$scripts/start-$backend.sh"
done
