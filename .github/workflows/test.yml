name: Test

on:
  push:
    branches: [main]
  pull_request:
  workflow_call:

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - run: .ci/run

  action:
    strategy:
      fail-fast: false
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm]
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: ./
        with:
          slurm: "24.11"
      - name: Jobs see the workspace, and run in containers
        run: |
          srun -N2 test -f action.yml
          srun -N2 --container-image=/srv/images/debian.sqsh true

  rocky:
    runs-on: ubuntu-24.04
    timeout-minutes: 40
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - run: printf '%s\n' 'base_image = "rockylinux:9"' 'services.accounting = true' >cluster.toml
      - uses: ./
        with:
          slurm: "25.11"
      - name: Jobs run on Rocky Linux, and in containers
        run: |
          srun -N2 grep -q rocky /etc/os-release
          srun -N2 --container-image=/srv/images/debian.sqsh true
