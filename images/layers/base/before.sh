# shellcheck shell=sh
[ "$INSTALLER" = apt ] || exit 0
# skopeo depends on Podman's network plugins, which are 54 MB that it never runs. An empty package
# stands in for them, and `packages` can still name the real ones.
mkdir -p stand-in/DEBIAN
chmod -R 755 stand-in
cat >stand-in/DEBIAN/control <<CONTROL
Package: slxc-stand-ins
Version: 1
Architecture: all
Maintainer: slxc
Provides: container-network-stack
Description: takes the place of dependencies that a node does not use
CONTROL
dpkg-deb --build stand-in >/dev/null
dpkg --install stand-in.deb

# Slurm needs only this part of systemd, which conflicts with the whole in a base image.
[ -e /usr/bin/systemd-sysusers ] || echo systemd-standalone-sysusers >>packages
