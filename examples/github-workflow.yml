# Copy this to .github/workflows/ to run your tests against a real Slurm cluster.
# Replace OWNER and VERSION with the owner and a tag of the copy of slxc that you use.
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
    env:
      # Jobs run this workflow's Python. The runner's own and those of actions/setup-python need
      # glibc 2.38, and the nodes of 22.05 have 2.36. Those that uv downloads run on both.
      UV_PYTHON_PREFERENCE: only-managed
    steps:
      - uses: actions/checkout@v4

      - uses: astral-sh/setup-uv@v6
        with:
          python-version: "3.12"
          activate-environment: true

      - name: Install the project
        run: uv pip install -r requirements-test.txt

      # After Python is set up, so that nodes mount it.
      - uses: OWNER/slxc@VERSION
        with:
          slurm: ${{ matrix.slurm }}

      - name: Test
        run: pytest

      - name: Show the daemons' logs
        if: failure()
        run: slxc logs
