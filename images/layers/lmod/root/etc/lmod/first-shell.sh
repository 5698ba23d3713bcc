# shellcheck shell=bash source=/dev/null
# At a site, every shell descends from a login shell, which has set Lmod up. Here the first bash
# does that, with the options off that Lmod's profile does not expect.
{
    __slxc_options=${-//[^eux]/}
    set +eux
} 2>/dev/null
[ "$BASH_ENV" != "${BASH_SOURCE[0]}" ] || BASH_ENV=/usr/share/lmod/lmod/init/bash
. /etc/profile.d/lmod.sh
eval "unset __slxc_options${__slxc_options:+; set -$__slxc_options}"
