#!/bin/sh
set -e

as_user() { sudo -u "$SLURM_JOB_USER" sh -c "echo $1"; }
provide() {
    mkdir -p "$2"
    chown "$SLURM_JOB_UID:$(id -g "$SLURM_JOB_UID")" "$2"
    chmod "$1" "$2"
}

provide 0700 "$(as_user '/run/enroot/user-$(id -u)')"
provide 0770 "$(as_user '/local/enroot-cache/group-$(id -g)')"
provide 0700 "$(as_user '/tmp/enroot-data/user-$(id -u)')"
