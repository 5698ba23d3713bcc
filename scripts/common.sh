# Shared by the set-up scripts.
# shellcheck shell=sh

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
    have apt-get || die "only on Debian or Ubuntu can set-up install this. Install it by hand: $*"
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
    as_root env DEBIAN_FRONTEND=noninteractive apt-get -qq install --no-install-recommends \
        -o DPkg::Lock::Timeout=600 $missing >/dev/null
}

# usage: await ENGINE LOG COMMAND...
await() {
    engine=$1 log=$2 deadline=$(($(date +%s) + 120))
    shift 2
    until "$@" >/dev/null 2>&1; do
        if [ "$(date +%s)" -gt $deadline ]; then
            as_root tail -n 20 "$log" >&2 || true
            die "$engine did not start. See $log or \`journalctl -u $engine\`."
        fi
        sleep 0.2
    done
}

# usage: admit_user GROUP SOCKET
# Group membership takes a new login; the socket's ACL covers the time until then.
admit_user() {
    say "adding $(id -un) to the $1 group, whose members can act as root"
    install_packages acl
    as_root usermod -aG "$1" "$(id -un)"
    as_root setfacl -m "u:$(id -u):rw" "$2"
}
