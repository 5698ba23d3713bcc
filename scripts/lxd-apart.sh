#!/bin/sh
# Runs LXD in the network and mount namespaces that the caller made, so that its bridges, firewall
# rules and mounts end with it.
set -eu

# /sys shows the network of whoever mounted it.
cgroups=$(mktemp -d)
mount --rbind /sys/fs/cgroup "$cgroups"
mount -t sysfs sysfs /sys
mount --move "$cgroups" /sys/fs/cgroup
rmdir "$cgroups"
ip link set lo up

# With these, LXD would try out virtual machines and listen for them.
for device in /dev/kvm /dev/vsock; do
    [ ! -e $device ] || mount --bind /dev/null $device
done
exec lxd --group lxd
