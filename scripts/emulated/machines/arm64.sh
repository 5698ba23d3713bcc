# Debian 13 on arm64, with Docker and a user who is not root.
# shellcheck shell=sh disable=SC2034
suite=trixie
architecture=arm64
packages=docker.io,docker-cli
backends=docker
user=runner
tests=tests/live/hosts/test_arm64.py
clusters="slurm.version = '24.11'"

prepare() {
    usermod --append --groups docker $user
}
