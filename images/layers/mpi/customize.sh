# shellcheck shell=sh
mpicc -O -o /usr/local/bin/mpi-hello /usr/src/mpi-hello.c
