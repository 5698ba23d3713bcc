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

# An earlier slxc installed a profile that leaves nodes unconfined, which lets the host's attach.
profile=/etc/apparmor.d/slxc-node
if [ "$(cat /sys/module/apparmor/parameters/enabled 2>/dev/null)" = Y ] && [ -e /etc/apparmor.d/abi/4.0 ] &&
    { [ ! -e $profile ] || grep -q 'flags=(unconfined)' $profile; }; then
    say "installing $profile, which keeps AppArmor's restrictions of this host out of nodes"
    as_root install -m 644 "$scripts/../images/slxc-node.apparmor" $profile
    as_root apparmor_parser -r $profile || { as_root rm $profile && die "AppArmor did not load $profile"; }
fi

for backend; do
    "$scripts/start-$backend.sh"
done
