#!/bin/sh
# Runs in the builder. It builds /usr/local/src/slurm beside that folder, and installs it there.
set -eu
source=/usr/local/src/slurm build=/usr/local/src/slurm-build state=/usr/local/src/slxc
action=$1
shift

logged() {
    "$@" >$state/log 2>&1 || { tail -n 60 $state/log >&2; exit 1; }
}

install_changes() {
    [ -e $state/installed ] || { make -s -j"$(nproc)" install-am && make -s -C src install; return; }
    make -s install-am
    # `make install` would link every plugin again. So visit only the folders that made something.
    find src -type f -newer $state/installed ! -path '*/.deps/*' -printf '%h\n' | sed 's,/\.libs$,,' |
        sort -u | while read -r folder; do
            [ ! -e "$folder/Makefile" ] || make -s -C "$folder" install-am || exit
        done
}

case $action in
    received)
        xargs -0r rm -f <$state/removed
        mv $state/hashes.json.new $state/hashes.json
        ;;
    build) # DIGEST [OPTION...]
        digest=$1
        shift
        mkdir -p $build $state/builds
        cd $build
        # A tree's own configure may have lost its mode in a download, and so may its helpers.
        chmod +x $source/configure $source/auxdir/install-sh
        [ -e $state/configured ] ||
            logged $source/configure --prefix=/usr/local --sysconfdir=/etc/slurm \
                --disable-optimizations --disable-static --disable-x11 "$@"
        : >$state/configured
        logged make -s all-am
        logged make -s -j"$(nproc)" -C src
        grep -A3 'warning:' $state/log >&2 || true
        logged install_changes
        : >$state/installed
        : >"$state/builds/$digest"
        ;;
    pack) # DIGEST: what has changed since that build, with the sources for the debugger
        since=$state/builds/$1
        [ -e "$since" ] || touch -d @0 "$since"
        cd /
        {
            find usr/local/bin usr/local/sbin usr/local/lib usr/local/include \
                ! -type d ! -name '*.la' -newer "$since" -print0
            find "${source#/}/src" "${source#/}/slurm" "${build#/}/slurm" "${build#/}/config.h" \
                -name '*.[ch]' -newer "$since" -print0
        } | tar -c --null --no-recursion --files-from=-
        ;;
    save)
        # This format keeps times to the nanosecond, as make compares them.
        tar -c --format=posix -C / usr/local | zstd -1 -T0
        ;;
esac
