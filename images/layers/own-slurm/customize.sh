# shellcheck shell=sh
# usage: compiled_in PATTERN FILE...
compiled_in() {
    pattern=$1
    shift
    cat "$@" | tr -c '[:graph:]' '\n' | grep -xE "/[^%]*$pattern" | sort -u
}
library_of() { ldd "$(realpath "$1")" | sed -n "s/.*$2.* => \(\/[^ ]*\).*/\1/p"; }
link() {
    [ "$(realpath -m "$1")" = "$(realpath -m "$2")" ] || { mkdir -p "${2%/*}" && ln -sfn "$1" "$2"; }
}

# usage: offer FOLDER PROGRAM...
offer() {
    folder=$1
    shift
    for name; do
        for file in "$SLURM_PREFIX"/*bin/"$name"; do [ ! -e "$file" ] || link "$file" "$folder/$name"; done
    done
}

# Nodes get links to /usr/bin in that folder.
for name in $SLURM_COMMANDS; do
    if [ "$SLURM_PREFIX" = /usr/local ] && [ -e "/usr/local/bin/$name" ]; then
        mkdir -p /usr/local/slurm-bin
        mv "/usr/local/bin/$name" /usr/local/slurm-bin
    fi
done
# shellcheck disable=SC2086  # each is a word
offer /usr/bin $SLURM_COMMANDS munge unmunge
offer /usr/sbin slurmctld slurmd slurmdbd slurmrestd sackd
offer "$SLURM_PREFIX/sbin" slurmstepd # where slurmd looks, even if a packager has moved it
link "$SLURM_PREFIX/include/slurm" /usr/include/slurm
plugins=$(find "$SLURM_PREFIX"/lib*/ -name select_cons_tres.so -printf '%h' -quit)
link "$plugins" "$LIBRARY_FOLDER/slurm"

# Slurm looks for all of its files beside the slurm.conf that it was built for.
mkdir -p /etc/slurm
library=$(library_of /usr/sbin/slurmd libslurm)
for conf in $(compiled_in '/slurm\.conf' /usr/sbin/slurmd ${library:+"$library"} | grep -v ^/run/); do
    for name in $SLURM_FILES; do link "/etc/slurm/$name" "${conf%/*}/$name"; done
done

library=$(library_of /usr/bin/munge libmunge)
[ ! -e "$plugins/auth_munge.so" ] || library=$(library_of "$plugins/auth_munge.so" libmunge)
for socket in $(compiled_in '/munge\.socket\.2' "$library"); do link /run/munge/munge.socket.2 "$socket"; done
if [ ! -e /usr/sbin/munged ]; then
    cat >/usr/sbin/munged <<PROGRAM
#!/bin/sh
exec '$(command -v munged || find "$SLURM_PREFIX"/*bin/munged -print -quit)' --socket=/run/munge/munge.socket.2 \\
    --key-file=/etc/munge/munge.key --pid-file=/run/munge/munged.pid --seed-file=/var/lib/munge/munged.seed "\$@"
PROGRAM
    chmod 755 /usr/sbin/munged
fi
