#!/bin/sh
# usage: make-deb.sh NAME VERSION KIND SLURM <FILES.tar
# Runs in the builder. Prints the package's file name without its suffix, then the package.
set -eu
name=$1 version=$2 kind=$3 slurm=$4 # Slurm loads no plugin that was built for another of its releases
command -v dpkg >/dev/null || { echo "The node image has no dpkg. Use --format rpm." >&2; exit 1; }
cd "$(mktemp -d)"
trap 'rm -r "$PWD"' EXIT
mkdir -p root/DEBIAN
tar -xC root

python=$(python3 -c 'import sys; print("python%d.%d" % sys.version_info[:2])')
version=$version+slurm$slurm architecture=$(dpkg --print-architecture)
{
    echo "Package: $name"
    echo "Version: $version"
    echo "Architecture: $architecture"
    echo "Maintainer: slxc plugin package"
    echo "Section: admin"
    echo "Priority: optional"
    case $kind in
        Python) echo "Depends: $python, lib$python" ;;
        runtime)
            echo "Depends: $python, lib$python, bash, mount, util-linux, squashfs-tools"
            echo "Recommends: skopeo, zstd, squashfuse, fuse-overlayfs"
            echo "Conflicts: enroot, nvslurm-plugin-pyxis"
            ;;
    esac
    echo "Description: ${name#slxc-} plugin for Slurm $slurm"
} >root/DEBIAN/control
[ ! -d root/etc ] || (cd root && find etc -type f -printf '/%p\n') >root/DEBIAN/conffiles

dpkg-deb --root-owner-group -Zgzip --build root package.deb >/dev/null
echo "${name}_${version}_$architecture"
cat package.deb
