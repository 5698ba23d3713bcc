# shellcheck shell=sh
# The compiler is there only to build the sample program, since every step may have to unpack this.
apt-get install gcc libc6-dev
apt-get download libopenmpi-dev
dpkg-deb --extract libopenmpi-dev_*.deb headers
cc -O -o /usr/local/bin/mpi-hello /usr/src/mpi-hello.c -I headers/usr/lib/*/openmpi/include /usr/lib/*/libmpi.so.40
apt-get purge --auto-remove gcc libc6-dev

echo 'PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin' >/etc/environment
