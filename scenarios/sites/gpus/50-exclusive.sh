#!/bin/bash
# A prolog of the usual kind: refuses a busy GPU, then sets its power and clocks for the job.
set -euo pipefail
ask() { nvidia-smi -i "$gpu" --query-gpu="$1" --format=csv,noheader,nounits; }

for gpu in $(tr , " " <<<"${SLURM_JOB_GPUS:-}"); do
    [ -z "$(nvidia-smi pmon -i "$gpu" -c 1 | tail -n +3 | awk '$2 != "-" { print $2 }')" ]
    nvidia-smi -i "$gpu" -pm 1
    nvidia-smi -i "$gpu" -pl "$(ask power.min_limit)"
    nvidia-smi -i "$gpu" -ac "$(ask clocks.max.mem),$(ask clocks.max.sm)"
done
