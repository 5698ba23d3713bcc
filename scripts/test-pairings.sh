#!/bin/sh
# usage: test-pairings.sh PYXIS ENROOT PASSED [PYTEST-ARGUMENT...]
# Runs the scenarios on each pairing of ours with NVIDIA's builds, which are at those two paths.
# The folder PASSED remembers the tests that have passed.
set -eu
. "$(dirname "$0")/common.sh"
[ -e "${1:-}" ] && [ -e "${2:-}" ] || die "name both builds: make test-pairings PYXIS=PATH ENROOT=PATH"
folder=$(mktemp -d)
trap 'rm -r "$folder"' EXIT
trap 'exit 130' INT TERM HUP

# Links, so that no path has to be quoted for TOML.
pyxis=pyxis.${1##*.} enroot=enroot
[ -d "$2" ] || enroot=enroot.deb
ln -s "$(realpath "$1")" "$folder/$pyxis"
ln -s "$(realpath "$2")" "$folder/$enroot"
passed=$3
shift 3

status=0
for pairing in "$pyxis $enroot" "$pyxis builtin" "builtin $enroot"; do
    say "pyxis and enroot: $pairing"
    # shellcheck disable=SC2086
    printf 'pyxis.source = "%s"\nenroot.source = "%s"\n' $pairing >"$folder/cluster.toml"
    .venv/bin/pytest scenarios -m 'not endurance' --slxc-file="$folder/cluster.toml" \
        --resume="$passed/$pairing" "$@" || status=1
done
say "generated cases on ours and on NVIDIA's"
PYXIS=$folder/$pyxis ENROOT=$folder/$enroot .venv/bin/pytest tests/live/test_differential.py \
    --resume="$passed/differential" "$@" || status=1
exit $status
