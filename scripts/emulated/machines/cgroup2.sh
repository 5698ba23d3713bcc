# Debian 13, for the tests that depend on cgroups.
# shellcheck shell=sh disable=SC2034
suite=trixie
architecture=amd64
packages=docker.io,docker-cli,lxd,dnsmasq-base,btrfs-progs,nftables
backends="docker lxd"
user=root
tests="-m cgroups --slxc-backend=docker,lxd"
# A cluster.toml on each line. The first one's layers include all those of the default image.
clusters="nodes = [{ docker = true }]
slurm.version = '22.05'
slurm.version = '26.05'"

prepare() { :; }
