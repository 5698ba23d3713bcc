record() { echo "$1" >>"/shared/job-$SLURM_JOB_ID"; }
