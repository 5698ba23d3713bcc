# Runs on the build host, with the new root filesystem as $1.
chroot "$1" sh -eu <<'INSIDE'
groupadd --gid 2001 group1
groupadd --gid 2002 group2
useradd --uid 1001 --gid group1 --shell /bin/bash user1
useradd --uid 1002 --gid group1 --shell /bin/bash user2
useradd --uid 1003 --gid group2 --shell /bin/bash user3
printf '%s ALL=(ALL:ALL) NOPASSWD: ALL\n' user1 user2 user3 >/etc/sudoers.d/slxc
chmod 440 /etc/sudoers.d/slxc

# Each cluster gets a key of its own.
rm -f /etc/munge/munge.key

mkdir -p /shared /local /etc/slxc/engine-managed /var/log/slurm
install -d -o slurm -g slurm /var/spool/slurmctld
install -d /var/spool/slurmd

for daemon in munged registry slurmctld slurmd syslog; do
    ln -s /usr/libexec/slxc/daemon-exited "/etc/sv/$daemon/finish"
    ln -s "/run/slxc/supervise.$daemon" "/etc/sv/$daemon/supervise"
done
/usr/libexec/slxc/registry-add.py /srv/images/debian.sqsh debian latest
rm -f /usr/lib/*/libpython3*.a /usr/lib/python3*/config-*/libpython3*.a /usr/lib/*/libslurm.a
INSIDE
