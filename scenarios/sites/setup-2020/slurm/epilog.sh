#!/bin/sh
rm -rf "/run/enroot/user-$SLURM_JOB_UID" "/tmp/enroot-data/user-$SLURM_JOB_UID"
