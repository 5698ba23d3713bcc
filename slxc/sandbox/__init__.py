"""Building, reloading, tracing and packaging slxc's guest code, plugins and a Slurm from source."""
