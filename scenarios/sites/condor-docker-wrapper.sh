#!/bin/sh
# A site's wrapper, which takes one GPU by its index and marks each container.
if [ "$1" = create ]; then
    shift
    gpu=$(printf '%s\n' "$@" | sed -n 's/^CUDA_VISIBLE_DEVICES=//p')
    set -- create --env WRAPPED_BY=site --gpus "device=$gpu" "$@"
fi
exec docker "$@"
