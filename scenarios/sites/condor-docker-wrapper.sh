#!/bin/sh
# A site's wrapper, which marks each container.
if [ "$1" = create ]; then
    shift
    set -- create --env WRAPPED_BY=site "$@"
fi
exec docker "$@"
