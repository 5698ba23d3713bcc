# shellcheck shell=sh
# shellcheck source=slxc/imaging/scripts/find-python
. ../find-python
python=$(python_with headers) ||
    { echo "slxc: This image has no Python 3.11 or later with its headers. Name a newer base_image."; exit 1; }
if [ "$python" != /usr/bin/python3 ]; then # which the system's own programs need as it is
    printf '#!/bin/sh\nexec %s "$@"\n' "$python" >/usr/libexec/slxc/python3
    chmod 755 /usr/libexec/slxc/python3
    sed -i "1s,.*,#!$python," /usr/libexec/slxc/registry-add.py
fi

if dpkg-source --no-check --no-copy --extract ./*.dsc tree >/dev/null 2>&1; then
    mkdir -p /usr/src/slurm /usr/src/slurm-package
    mv slurm* /usr/src/slurm-package
    (cd tree && find src -name '*.h' -exec cp --parents -t /usr/src/slurm {} +)
    # All that those headers ask of configure, as Debian runs it.
    printf '#define %s 1\n' NDEBUG SYSTEM_DIMENSIONS USE_ALIAS WITH_CGROUP >/usr/src/slurm/config.h
fi
# These are large, and no plugin is built with them.
rm -f /usr/bin/*lto-dump* /usr/lib/*/libpython3*.a /usr/lib/python3*/config-*/libpython3*.a /usr/lib/*/libslurm.a
