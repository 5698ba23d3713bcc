# Runs beside the new root filesystem, which is $1.

# The compiler is there only to build the sample program, since every step may have to unpack this.
apt() { APT_CONFIG=$MMDEBSTRAP_APT_CONFIG apt-get --yes -o DPkg::Chroot-Directory="$root" "$@"; }
root=$1
apt install gcc libc6-dev
(cd "$1/tmp" && apt download libopenmpi-dev && dpkg-deb --extract libopenmpi-dev_*.deb headers)
chroot "$1" sh -ec '
    cc -O -o /usr/local/bin/mpi-hello /usr/src/mpi-hello.c -I /tmp/headers/usr/lib/*/openmpi/include /usr/lib/*/libmpi.so.40
    rm -r /tmp/headers /tmp/*.deb'
apt purge --auto-remove gcc libc6-dev

echo 'PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin' >"$1/etc/environment"
