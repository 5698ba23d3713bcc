# Shared by the set-up scripts.

say() { printf 'slxc: %s\n' "$*" >&2; }
die() { say "$@"; exit 1; }
have() { PATH=$PATH:/usr/sbin:/sbin command -v "$1" >/dev/null; }

as_root() {
    if [ "$(id -u)" = 0 ]; then
        "$@"
    else
        have sudo || die "this step needs root and there is no sudo. Run as root: $*"
        sudo "$@"
    fi
}

# Installs those of the named packages that are missing, so a prepared host needs no sudo.
install_packages() {
    have apt-get || die "set-up needs Debian or Ubuntu. Elsewhere, install these by hand: $*"
    missing=
    for package; do
        [ "$(dpkg-query -Wf '${db:Status-Status}' "$package" 2>/dev/null)" = installed ] ||
            missing="$missing $package"
    done
    [ -n "$missing" ] || return 0
    say "installing with apt-get:$missing"
    # One unreachable third-party source must not stop an install from the others.
    as_root apt-get -qq update || true
    # shellcheck disable=SC2086
    as_root env DEBIAN_FRONTEND=noninteractive apt-get -qq install --no-install-recommends $missing >/dev/null
}
