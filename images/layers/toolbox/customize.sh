# shellcheck shell=sh
# Copies programs with their libraries and their loader, so that they run on any distribution.
toolbox=/usr/libexec/slxc/toolbox
mkdir -p $toolbox/bin $toolbox/lib
for name in $PROGRAMS; do
    cp -L "$(command -v "$name")" "$toolbox/bin/$name"
done
# glibc loads the last by itself, when a thread is cancelled.
{ ldd $toolbox/bin/* | grep '^\s' | grep -o '/[^ ]*'; ls /usr/lib/*/libgcc_s.so.1; } | sort -u |
    while read -r library; do cp -L "$library" $toolbox/lib; done
for program in "$toolbox"/bin/*; do
    if grep -q 'Go buildinf' "$program"; then # which would not survive patchelf
        mv "$program" $toolbox/lib
        printf '#!/bin/sh\nexec %s --library-path %s %s "$@"\n' \
            $toolbox/lib/ld-linux* $toolbox/lib "$toolbox/lib/${program##*/}" >"$program"
        chmod 755 "$program"
        continue
    fi
    patchelf --set-interpreter $toolbox/lib/ld-linux* "$program"
    # Unlike RUNPATH, this also counts for the libraries' own libraries.
    patchelf --force-rpath --set-rpath $toolbox/lib "$program"
done
