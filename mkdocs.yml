# `mkdocs serve` shows the manual, and `make lint` builds it.
site_name: slxc
site_description: A real multi-node Slurm cluster with pyxis and enroot, on one machine
site_dir: build/manual # mkdocs empties it, and site/ may be a user's copy of /etc/slurm
use_directory_urls: false

theme:
  name: readthedocs
  highlightjs: false # which the reader would have to fetch
extra_css: [site.css]
hooks: [docs/site_links.py]
exclude_docs: |
  /site_links.py
  __pycache__/

# With --strict, each of these fails the build.
validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

# docs/index.md and the README list the same pages in the same order.
nav:
  - Start: index.md
  - Your first ten minutes:
      - As a plugin author: tutorial.md
      - As a cluster administrator: tutorial-administrator.md
      - As a launcher author: tutorial-launcher.md
  - How to:
      - Set up a host: hosts.md
      - Find out why a cluster does not start: troubleshooting.md
      - Describe your own cluster: own-cluster.md
      - Copy a site's configuration: sites.md
      - Change, stop and grow a cluster: changing.md
      - Choose a release of Slurm: releases.md
      - Run nodes on your own image: base-images.md
      - Turn on services: services.md
      - Build a site's control plane: control-plane.md
      - Give nodes GPUs: gpus.md
      - Add images and packages: images.md
      - Run Docker and HTCondor in nodes: docker-and-htcondor.md
      - Run thousands of nodes: many-nodes.md
      - Use several hosts: several-hosts.md
      - Test with pytest: testing.md
      - Test a launcher: launchers.md
      - Fail a launcher: launcher-faults.md
      - Run tests in CI: ci.md
      - Load your plugins: plugins.md
      - Edit, trace and package: sandbox.md
      - Find out why a plugin crashes: debugging.md
      - Rehearse faults: faults.md
      - Rehearse a failing GPU: gpu-faults.md
      - Rehearse an upgrade: upgrading.md
      - Rehearse a failover: failover.md
      - Rehearse a change of policy: policy.md
      - Replay a site's jobs: replay.md
      - Rehearse cloud bursting: cloud.md
      - Run two clusters: two-clusters.md
      - Save a cluster in a file: snapshots.md
      - Write a report: report.md
  - Reference:
      - Commands: commands.md
      - cluster.toml: cluster-toml.md
      - Keys of cluster.toml: reference.md
      - Python API: python-api.md
      - SPANK API: spank-api.md
      - job_submit and cli_filter API: policy-api.md
      - pyxis: pyxis.md
      - enroot: enroot.md
      - The simulated GPU driver: gpu-driver.md
      - Differences: differences.md
  - How it works:
      - Architecture: architecture.md
      - Security: security.md
      - Performance: performance.md
      - Development: development.md
