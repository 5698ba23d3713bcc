# shellcheck shell=sh
# A package that is carried but not installed, so that jobs can install one offline.
apt-get download hello
install -D -m 644 hello_*.deb /opt/packages/hello.deb

echo 'PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin' >/etc/environment
