# Functions that hooks written for NVIDIA's enroot expect.
# shellcheck shell=bash

common::log() {
    printf '[%s] %b\n' "$1" "${2-}" >&2
}

common::err() {
    common::log ERROR "$1"
    exit 1
}

common::checkcmd() {
    local program
    for program; do
        command -v "${program}" >/dev/null || common::err "Command not found: ${program}"
    done
}

common::realpath() {
    readlink -f -- "$1" || common::err "No such file or directory: $1"
}

# The caller's entries on the host, also where the user namespace makes the caller root.
common::getpwent() {
    local outside
    read -r _ outside _ </proc/self/uid_map
    [ "${outside}" != 0 ] || outside=${EUID}
    getent passwd "${outside}"
}

common::getgrent() {
    local outside
    read -r _ outside _ </proc/self/gid_map
    [ "${outside}" != 0 ] || outside=$(id -g)
    getent group "${outside}"
}
