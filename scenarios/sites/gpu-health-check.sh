#!/bin/sh
# A site's HealthCheckProgram. It drains a node whose GPUs are not well, and requeues its jobs.
node=$(hostname -s)
fields=ecc.errors.uncorrected.volatile.total,clocks_throttle_reasons.hw_slowdown,reset_status.reset_required

if ! report=$(timeout 3 nvidia-smi --query-gpu=$fields --format=csv,noheader); then
    reason="nvidia-smi fails"
elif echo "$report" | grep -qv '^0, Not Active, No$'; then
    reason="a GPU is unwell"
else
    exit 0
fi
scontrol update NodeName="$node" State=DRAIN Reason="$reason"
squeue --noheader --states=RUNNING --nodelist="$node" --format=%i | xargs -r -n1 scontrol requeue
