# shellcheck shell=sh
if dpkg-source --no-check --no-copy --extract ./*.dsc tree >/dev/null 2>&1; then
    mkdir -p /usr/src/slurm /usr/src/slurm-package
    mv slurm* /usr/src/slurm-package
    (cd tree && find src -name '*.h' -exec cp --parents -t /usr/src/slurm {} +)
    # All that those headers ask of configure, as Debian runs it.
    printf '#define %s 1\n' NDEBUG SYSTEM_DIMENSIONS USE_ALIAS WITH_CGROUP >/usr/src/slurm/config.h
fi
# These are large, and no plugin is built with them.
rm -f /usr/bin/*lto-dump* /usr/lib/*/libpython3*.a /usr/lib/python3*/config-*/libpython3*.a /usr/lib/*/libslurm.a
