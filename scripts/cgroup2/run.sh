#!/bin/sh
# Runs the tests marked `cgroups` on Docker and LXD in a stock Debian with systemd and cgroup v2.
# The machine is emulated, so it needs no KVM, and it has no network.
set -eu
here=$(cd "$(dirname "$0")" && pwd)
. "$here/../common.sh"
[ "$(uname -m)" = x86_64 ] || die "the emulated machine runs this host's node image, so it needs x86_64"
install_packages qemu-system-x86 e2fsprogs

folder=$(mktemp -d)
trap 'as_root rm -rf --one-file-system "$folder"' EXIT
trap 'exit 130' INT TERM HUP
"$here/make-disk.sh" "$folder"

say "booting it"
# With two emulated CPUs the kernel crashes on QEMU 7.2.
timeout --foreground 4h qemu-system-x86_64 -accel tcg -cpu max -smp 1 -m 4G -nic none \
    -display none -no-reboot -serial stdio -serial "file:$folder/status" \
    -drive "file=$folder/disk,format=raw,if=virtio,cache=unsafe" \
    -kernel "$folder/vmlinuz" -initrd "$folder/initrd.img" \
    -append "root=/dev/vda rw console=ttyS0 quiet panic=-1 oops=panic mitigations=off" </dev/null
grep -q '^passed' "$folder/status" || die "the tests on cgroup v2 failed"
