#!/bin/sh
# usage: make-rpm.sh NAME VERSION KIND SLURM <FILES.tar
# Runs in the builder. Prints the package's file name without its suffix, then the package.
set -eu
name=$1 version=$2 kind=$3 slurm=$4 # Slurm loads no plugin that was built for another of its releases
cd "$(mktemp -d)"
trap 'rm -r "$PWD"' EXIT
mkdir files
tar -xC files

python=/usr/libexec/slxc/python3
[ -e $python ] || python=/usr/bin/python3
{
    echo "Name: $name"
    echo "Version: $version"
    echo "Release: 1.slurm$slurm"
    echo "Summary: ${name#slxc-} plugin for Slurm $slurm"
    echo "License: Unspecified"
    echo "AutoReqProv: no"
    case $kind in Python | runtime)
        $python -c 'import sys, sysconfig
print("Requires: /usr/bin/python%d.%d" % sys.version_info[:2])
print("Requires: %s()(64bit)" % sysconfig.get_config_var("INSTSONAME"))'
    esac
    if [ "$kind" = runtime ]; then
        echo "Requires: bash util-linux squashfs-tools"
        echo "Recommends: skopeo zstd squashfuse fuse-overlayfs"
        echo "Conflicts: enroot nvslurm-plugin-pyxis"
    fi
    printf '%s\n' %description "Made by slxc plugin package." %install "cp -a '$PWD/files/.' '%{buildroot}'" %files
    cd files
    # Each character that rpmbuild would take for a macro or a pattern matches itself as a question mark.
    find . -type d -path './usr/lib/slxc/*' -printf 'dir /%P\n' -o ! -type d -printf 'file /%P\n' |
        sed -E 's/[][%*{}"\\ ]/?/2g; s/^dir/%dir/; s,^file /etc/,%config(noreplace) /etc/,; s/^file //'
    cd ..
} >package.spec

# With nothing stripped or compiled again, the files stay those of the tarball.
rpmbuild --quiet -bb --define "_topdir $PWD" --define '__os_install_post %{nil}' --define 'debug_package %{nil}' \
    --define '_build_id_links none' --define '_binary_payload w6.gzdio' package.spec >log 2>&1 || { cat log >&2; exit 1; }
basename RPMS/*/*.rpm .rpm
cat RPMS/*/*.rpm
