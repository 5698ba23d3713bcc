# Copy this to .github/workflows/ to run your tests against a real Slurm cluster.
name: Slurm

on:
  push:
  pull_request:

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    strategy:
      fail-fast: false
      matrix:
        slurm: ["22.05", "24.11"]
    steps:
      - uses: actions/checkout@v4

      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"

      # Ubuntu 24.04 refuses user namespaces to programs that have no AppArmor profile for them.
      # The image builder needs them, and so does every container step. The runner is thrown away.
      - name: Allow user namespaces
        run: sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0

      - name: Install the image builder
        run: |
          sudo apt-get update
          sudo apt-get install -y mmdebstrap squashfs-tools-ng uidmap gpg debian-archive-keyring

      # That file lists your project, and slxc by its path or its Git address.
      - name: Install the project and slxc
        run: |
          python -m venv .venv
          .venv/bin/pip install -r requirements-test.txt

      - name: Keep the node image between runs
        uses: actions/cache@v4
        with:
          path: ~/.cache/slxc/built
          key: slxc-${{ matrix.slurm }}-${{ hashFiles('requirements-test.txt', '**/cluster.toml') }}

      - name: Test
        env:
          SLURM_RELEASE: ${{ matrix.slurm }}
        run: .venv/bin/pytest --slxc-slurm="$SLURM_RELEASE"

      - name: Explain a host that runs no cluster
        if: failure()
        run: .venv/bin/slxc doctor
