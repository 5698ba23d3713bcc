# shellcheck shell=sh
if ! python3 -c 'import sys; sys.exit(sys.version_info < (3, 11))'; then
    echo "slxc: This image has $(python3 -V), and slxc needs 3.11. Name a newer base_image."
    exit 1
fi

groupadd --gid 2001 group1
groupadd --gid 2002 group2
# sshd takes the default password, !, for a locked account.
useradd --uid 1001 --gid group1 --shell /bin/bash --password '*' user1
useradd --uid 1002 --gid group1 --shell /bin/bash --password '*' user2
useradd --uid 1003 --gid group2 --shell /bin/bash --password '*' user3
printf '%s ALL=(ALL:ALL) NOPASSWD: ALL\n' user1 user2 user3 >/etc/sudoers.d/slxc
chmod 440 /etc/sudoers.d/slxc

rm -f /etc/munge/munge.key /etc/ssh/ssh_host_* # each cluster gets keys of its own

mkdir -p /shared /local /etc/slxc/engine-managed /var/log/slurm
install -d -o slurm -g slurm /var/spool/slurmctld
install -d /var/spool/slurmd
