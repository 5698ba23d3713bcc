# Runs beside the new root filesystem, which is $1.

# A package that is carried but not installed, so that jobs can install one offline.
mkdir -p "$1/opt/packages"
(cd "$1/opt/packages" && APT_CONFIG=$MMDEBSTRAP_APT_CONFIG apt-get download hello && mv hello_*.deb hello.deb)

echo 'PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin' >"$1/etc/environment"
