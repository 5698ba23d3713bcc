#!/bin/sh
# Prepares the host: the image builder's tools, an AppArmor profile where one is needed, and an engine.
set -eu
scripts=$(dirname "$0")
. "$scripts/common.sh"

install_packages mmdebstrap squashfs-tools-ng uidmap gpg debian-archive-keyring

restriction=/proc/sys/kernel/apparmor_restrict_unprivileged_userns
profile=/etc/apparmor.d/slxc-node
if [ "$(cat $restriction 2>/dev/null)" = 1 ] && [ ! -e $profile ]; then
    say "AppArmor restricts user namespaces here; installing $profile, which allows them in nodes"
    as_root install -m 644 "$scripts/../images/slxc-node.apparmor" $profile
    as_root apparmor_parser -r $profile
fi

exec "$scripts/start-engine.sh"
