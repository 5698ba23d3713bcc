#!/bin/sh
install -d -m 755 /local/e
install -d -m 700 -o "$SLURM_JOB_UID" "/local/e/$SLURM_JOB_UID"
