# shellcheck shell=sh
toolbox=/usr/libexec/slxc/toolbox
chown -R 0:0 $toolbox # it was here before the layer began, and only what changes becomes a part of that
mkdir -p /usr/local/bin /var/lib/nginx /var/log/nginx
getent group nogroup >/dev/null || groupadd --system nogroup # which Debian's nginx asks for
for name in $PROGRAMS; do
    if [ -e "/usr/bin/$name" ] || [ -e "/usr/sbin/$name" ]; then folder=/usr/local/bin; else folder=/usr/bin; fi
    ln -sf "$toolbox/bin/$name" "$folder/$name"
done
