#!/bin/bash
set -euo pipefail
source "${ENROOT_LIBRARY_PATH}/common.sh"
common::checkcmd grep

[ -z "${SITE_REFUSES-}" ] || common::err "the site says no"
IFS=: read -r login _ < <(common::getpwent)

echo "SITE_USER=${login}" >>"${ENROOT_ENVIRON}"
echo "/srv /late none x-create=dir,bind,ro" >>"${ENROOT_MOUNTS}"
echo "tmpfs /early tmpfs x-create=dir" | enroot-mount --root "${ENROOT_ROOTFS}" -
grep SITE_NAME "${ENROOT_ENVIRON}" >"${ENROOT_ROOTFS}/early/seen"
