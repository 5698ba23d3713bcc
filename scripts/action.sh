#!/usr/bin/env bash
# usage: action.sh install|host|key|images|up
# The steps of action.yml, in that order. The inputs are in INPUT_*.
set -euo pipefail
scripts=$(cd "$(dirname "$0")" && pwd)
. "$scripts/common.sh"

for variable in GITHUB_WORKSPACE GITHUB_ENV GITHUB_PATH GITHUB_OUTPUT RUNNER_TEMP; do
    [ -n "${!variable:-}" ] ||
        die "$variable is not set, so this is no step of a workflow. Elsewhere, run \`make cluster-up\`."
done
cd "$GITHUB_WORKSPACE"

checkout=${scripts%/*}
own=$RUNNER_TEMP/slxc
archive=$own/images.tar
file=${INPUT_FILE:-}
# The workflow's PYTHONPATH and working directory must not change what slxc imports.
python=("$own/venv/bin/python" -E -P)

with_file() { "$own/bin/slxc" "$@" ${file:+"--file=$file"}; }

# usage: one_line WHAT TEXT
one_line() {
    [[ $2 != *[$'\n\r']* ]] ||
        die "$1 has a line break. Write it on one line, and not as a block after | or >."
}

# usage: append FILE LINE
# The runner would take a second line for another variable or folder.
append() {
    one_line "a value for later steps" "$2"
    printf '%s\n' "$2" >>"$1"
}

check_inputs() {
    [ "$(uname -s)" = Linux ] || die "the action needs a Linux runner. Write runs-on: ubuntu-24.04"
    one_line "the input slurm" "${INPUT_SLURM:-}"
    one_line "the input file" "$file"
    one_line "the input registry" "${INPUT_REGISTRY:-}"
    [ -z "$file" ] || [ -f "$file" ] ||
        die "the input file names $file, which is no file in $PWD." \
            "Run actions/checkout first, and give the path from the repository's root."
}

# The workflow's own comes first. Nodes mount it anyway, and they may be unable to run the system's.
python_for_slxc() {
    for each in python3 /usr/bin/python3; do
        if "$each" -I -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null; then
            echo "$each"
            return
        fi
    done
    die "slxc needs Python 3.11 or later. Use ubuntu-24.04, or run actions/setup-python first."
}

step_install() {
    check_inputs
    base=$(python_for_slxc)
    "$base" -I -c 'import ensurepip' 2>/dev/null || install_packages python3-venv
    say "installing slxc into $own"
    "$base" -I -m venv --clear "$own/venv"
    # These are meant for the workflow's own packages. Its choice of an index stays.
    env -u PIP_USER -u PIP_TARGET -u PIP_PREFIX -u PIP_CONSTRAINT -u PIP_REQUIRE_HASHES -u PYTHONPATH \
        "${python[@]}" -m pip install --quiet --no-compile --disable-pip-version-check "$checkout"

    # Not the environment's own bin, whose python, pip and pytest would hide the workflow's.
    mkdir -p "$own/bin"
    printf '#!/bin/bash -p\nexec%s "$@"\n' "$(printf ' %q' "${python[@]}" "$own/venv/bin/slxc")" >"$own/bin/slxc"
    chmod +x "$own/bin/slxc"
    append "$GITHUB_PATH" "$own/bin"
    append "$GITHUB_ENV" "SLXC_PROJECT=$PWD"
    [ -z "${INPUT_SLURM:-}" ] || append "$GITHUB_ENV" "SLXC_SLURM=$INPUT_SLURM"
    [ -z "${INPUT_REGISTRY:-}" ] || append "$GITHUB_ENV" "SLXC_IMAGE_REGISTRY=$INPUT_REGISTRY"
}

step_host() {
    backend=$("${python[@]}" -c '
import sys, slxc
try:
    print(slxc.load_spec(sys.argv[1] or None, host=True).backend)
except slxc.SlxcError as error:
    sys.exit(f"error: {error}")' "$file") ||
        die "correct the input slurm, which sets SLXC_SLURM, or the cluster's file."
    "$scripts/setup-host.sh" "$backend"
}

step_key() {
    # By content, since a branch or a moved tag gives other code under the same version.
    hash=$(
        {
            printf '%s\0' "${SLXC_SLURM:-}" "${INPUT_CACHE_SUFFIX:-}"
            [ ! -f "${file:-cluster.toml}" ] || sha256sum <"${file:-cluster.toml}"
            tar -C "$checkout" -c --sort=name --mtime=@0 --owner=0 --group=0 --numeric-owner \
                --format=gnu --exclude=__pycache__ slxc images templates
        } | sha256sum
    )
    append "$GITHUB_OUTPUT" "key=slxc-$(uname -m)-${hash:0:32}"
    append "$GITHUB_OUTPUT" "path=$archive"
}

step_images() {
    if [ ! -e "$archive" ]; then
        with_file image save "$archive"
    elif ! with_file image load "$archive"; then
        say "the cache is of no use, so the images are built. Change the input cache-suffix to replace it."
    fi
}

step_up() {
    rm -f "$archive" # a runner's disk is small
    # A workflow has its Python on the path and seldom activates it, but slxc mounts the active one.
    prefix=$(python3 -I -c 'import sys; print(sys.prefix)' 2>/dev/null) || prefix=
    [ "$prefix" = /usr ] || export VIRTUAL_ENV=${VIRTUAL_ENV:-$prefix}
    if ! with_file up --host; then
        with_file doctor || true
        die "the cluster did not start. The error and the checks of the runner are above."
    fi

    name=$("${python[@]}" -c 'import sys, slxc; print(slxc.load_spec(sys.argv[1] or None).name)' "$file")
    exports=$("$own/bin/slxc" env --name="$name")
    eval "$exports"
    append "$GITHUB_PATH" "${PATH%%:*}"
    append "$GITHUB_ENV" "SLXC_CLUSTER=$SLXC_CLUSTER"
    [ -z "${SLXC_HOST_ADDRESS:-}" ] || append "$GITHUB_ENV" "SLXC_HOST_ADDRESS=$SLXC_HOST_ADDRESS"
}

case ${1:-} in
install | host | key | images | up) "step_$1" ;;
*) die "usage: action.sh install|host|key|images|up" ;;
esac
