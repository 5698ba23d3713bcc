# shellcheck shell=sh
# usage: system_account NAME [ID]
system_account() {
    getent group "$1" >/dev/null || groupadd --system "$1"
    id "$1" >/dev/null 2>&1 || useradd --system --gid "$1" --home-dir /nonexistent --shell /bin/false "$1"
    [ "$(id -u "$1")" = "${2:-$(id -u "$1")}" ] || usermod --non-unique --uid "$2" "$1"
}
system_account slurm 64030 # Debian's id, since all nodes must agree on it
system_account munge
system_account docker-registry

# A base image may have given these ids to others.
getent passwd user1 user2 user3 1001 1002 1003 | cut -d: -f1 | sort -u | xargs -rn1 userdel
getent group group1 group2 2001 2002 | cut -d: -f1 | sort -u | xargs -rn1 groupdel --force
groupadd --gid 2001 group1
groupadd --gid 2002 group2
# sshd takes the default password, !, for a locked account.
useradd --uid 1001 --gid group1 --shell /bin/bash --no-create-home --password '*' user1
useradd --uid 1002 --gid group1 --shell /bin/bash --no-create-home --password '*' user2
useradd --uid 1003 --gid group2 --shell /bin/bash --no-create-home --password '*' user3
mkdir -p /etc/sudoers.d
printf '%s ALL=(ALL:ALL) NOPASSWD: ALL\n' user1 user2 user3 >/etc/sudoers.d/slxc
chmod 440 /etc/sudoers.d/slxc

rm -f /etc/munge/munge.key /etc/ssh/ssh_host_* # each cluster gets keys of its own

mkdir -p /shared /local /etc/slxc/engine-managed /var/log/slurm
install -d -o slurm -g slurm /var/spool/slurmctld
install -d /var/spool/slurmd
for folder in /etc/munge /var/lib/munge /var/log/munge; do
    [ -d $folder ] || install -d -o munge -g munge -m 711 $folder
done
[ -d /var/lib/docker-registry ] || install -d -o docker-registry -g docker-registry /var/lib/docker-registry

# Nodes add the cluster's authority to the bundle under Debian's name.
mkdir -p /etc/ssl/certs "${TRUST_BUNDLE%/*}"
[ -e "$TRUST_BUNDLE" ] || : >"$TRUST_BUNDLE"
[ -e /etc/ssl/certs/ca-certificates.crt ] || ln -s "$TRUST_BUNDLE" /etc/ssl/certs/ca-certificates.crt
