#!/bin/bash
# Keeps each image on shared storage under its digest, and downloads it once.
set -euo pipefail
echo "$1" >>"/shared/importer.${SLURM_JOB_ID}"
[ "$1" = get ] || exit 0

digest=$(enroot digest "$2")
file=/shared/${digest#sha256:}.sqsh
exec 9>"${file}.lock"
flock 9
if [ ! -e "${file}" ]; then
    echo download >>"/shared/importer.${SLURM_JOB_ID}"
    enroot import --output "${file}" "$2@${digest}" >&2
fi
echo "${file}"
