# shellcheck shell=sh
dpkg-deb --fsys-tarfile plugin.deb | tar -xC / --keep-directory-symlink --wildcards '*/gpu_nvml.so'
