# Runs beside the new root filesystem, which is $1. $2 is the release of Slurm that it should have.

# job_submit and cli_filter plugins include Slurm's internal headers, which only its source has.
download_slurms_source() (
    mkdir -p "$1/tmp/source/lists/partial" "$1/tmp/source/sources" && cd "$1/tmp/source" || exit
    for file in "$1"/etc/apt/sources.list "$1"/etc/apt/sources.list.d/*; do
        [ ! -f "$file" ] ||
            sed 's/^deb /deb-src /; s/^Types:.*/Types: deb-src/' "$file" >"sources/${file##*/}"
    done
    apt() {
        APT_CONFIG=${MMDEBSTRAP_APT_CONFIG:-/dev/null} apt-get -qq -o Acquire::Check-Valid-Until=false \
            -o Dir::Etc::SourceList=/dev/null -o Dir::Etc::SourceParts="$PWD/sources" \
            -o Dir::State::Lists="$PWD/lists" -o Dir::Cache="$PWD" -o APT::Sandbox::User=root "$@"
    }
    apt update
    apt source --download-only "$(chroot "$1" dpkg-query -Wf '${source:Package}=${source:Version}' slurmd)"
)
download_slurms_source "$1" || echo "The mirror has no source of Slurm, so plugins get only its public headers."

chroot "$1" sh -eus "$2" <<'INSIDE'
refuse() { echo "slxc: $*" >&2; exit 1; }
found=$(dpkg-query -Wf '${source:Upstream-Version}' slurmd)
case $1 in
    any | "${found%.*}") ;;
    *) refuse "This image's sources have Slurm $found, not $1. Change [slurm] version or base_image." ;;
esac
python3 -c 'import sys; sys.exit(sys.version_info < (3, 11))' ||
    refuse "This image has $(python3 -V), and slxc needs 3.11. Name a newer base_image."

if dpkg-source --no-check --extract /tmp/source/*.dsc /tmp/source/tree >/dev/null 2>&1; then
    mkdir -p /usr/src/slurm /usr/src/slurm-package
    mv /tmp/source/slurm* /usr/src/slurm-package
    (cd /tmp/source/tree && find src -name '*.h' -exec cp --parents -t /usr/src/slurm {} +)
    # All that those headers ask of configure, as Debian runs it.
    printf '#define %s 1\n' NDEBUG SYSTEM_DIMENSIONS USE_ALIAS WITH_CGROUP >/usr/src/slurm/config.h
fi
rm -rf /tmp/source

groupadd --gid 2001 group1
groupadd --gid 2002 group2
# sshd takes the default password, !, for a locked account.
useradd --uid 1001 --gid group1 --shell /bin/bash --password '*' user1
useradd --uid 1002 --gid group1 --shell /bin/bash --password '*' user2
useradd --uid 1003 --gid group2 --shell /bin/bash --password '*' user3
printf '%s ALL=(ALL:ALL) NOPASSWD: ALL\n' user1 user2 user3 >/etc/sudoers.d/slxc
chmod 440 /etc/sudoers.d/slxc

if getent group docker >/dev/null; then
    for user in user1 user2 user3 condor; do
        ! id $user >/dev/null 2>&1 || usermod --append --groups docker $user
    done
fi

# Each cluster gets keys of its own.
rm -f /etc/munge/munge.key /etc/ssh/ssh_host_*

mkdir -p /shared /local /etc/slxc/engine-managed /var/log/slurm
install -d -o slurm -g slurm /var/spool/slurmctld
install -d /var/spool/slurmd

for image in /srv/images/*.sqsh; do
    /usr/libexec/slxc/registry-add.py "$image" "$(basename "$image" .sqsh)" latest
done
if [ -e /srv/images/mpi.sqsh ]; then
    unsquashfs -cat /srv/images/mpi.sqsh usr/src/mpi-hello.c >/usr/src/mpi-hello.c
    mpicc -O -o /usr/local/bin/mpi-hello /usr/src/mpi-hello.c
fi
rm -f /usr/lib/*/libpython3*.a /usr/lib/python3*/config-*/libpython3*.a /usr/lib/*/libslurm.a
INSIDE
