#!/bin/sh
# Runs in a Debian, and leaves a system with no apt and no dpkg that is laid out as RHEL is.
# It has dnf, and two small repositories of which one is off, as that of a RHEL's headers is.
set -eu
export DEBIAN_FRONTEND=noninteractive
apt-get -qq -o Acquire::Check-Valid-Until=false update
apt-get -qq install --no-install-recommends python3 libpython3-dev gcc libc6-dev dnf rpm createrepo-c >/dev/null

# usage: package REPOSITORY NAME PROGRAM
package() {
    printf '%s\n' "Name: $2" 'Version: 1' 'Release: 1' 'Summary: A sample' 'License: none' 'AutoReq: no' \
        %description Sample %install "install -D /tmp/program %{buildroot}/usr/bin/$3" %files "/usr/bin/$3" >/tmp/spec
    printf '#!/bin/sh\necho %s from %s\n' "$2" "$1" >/tmp/program
    rpmbuild --quiet -bb --define "_rpmdir /srv/$1" /tmp/spec
}
for name in sudo less nano; do package baseos $name $name; done
package baseos lua luac
package baseos curl-minimal curl
package crb Site_tool site-tool
mkdir -p /etc/yum.repos.d
for each in baseos:1 crb:0; do
    createrepo_c --quiet "/srv/${each%:*}"
    printf '[%s]\nname=Sample\nbaseurl=file:///srv/%s\ngpgcheck=0\nenabled=%s\n' "${each%:*}" "${each%:*}" "${each#*:}"
done >/etc/yum.repos.d/samples.repo
printf '[main]\nreposdir=/etc/yum.repos.d\n' >/etc/dnf/dnf.conf
mkdir -p /etc/dnf/vars /etc/pki/tls/certs /etc/pki/ca-trust/extracted/pem
echo 9 >/etc/dnf/vars/releasever

printf 'NAME="Rocky Linux"\nID="rocky"\nID_LIKE="rhel centos fedora"\nVERSION_ID="9.5"\n' >/usr/lib/os-release
: >/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem
ln -s /etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem /etc/pki/tls/certs/ca-bundle.crt
rm -rf /etc/ssl/certs /etc/debian_version
mkdir -p /etc/ssl
ln -s ../pki/tls/certs /etc/ssl/certs
groupmod --new-name nobody nogroup
useradd --uid 1001 --user-group builder
# A container image of RHEL may lack even these.
rm -rf /usr/bin/apt* /usr/bin/dpkg* /etc/apt /var/lib/apt /var/lib/dpkg /var/cache/apt /usr/bin/cmp /usr/bin/xargs
# As in RHEL 9, the system's own python3 is not one that slxc can use.
sed -i "1s,.*,#!$(realpath /usr/bin/python3)," "$(realpath /usr/bin/dnf)"
ln -sf false /usr/bin/python3
python3.13 -c '
import glob, os, shutil
(libraries,) = glob.glob("/usr/lib/*-linux-gnu")
shutil.rmtree("/usr/lib64", ignore_errors=True)
shutil.copytree(libraries, "/usr/lib64", symlinks=True)
for name in os.listdir("/usr/lib64"):
    path = f"/usr/lib64/{name}"
    if os.path.islink(path) and not os.path.exists(path):
        os.remove(path)
shutil.rmtree(libraries)
os.symlink("../lib64", libraries)'
