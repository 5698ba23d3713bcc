"""What nodes run besides their image: slxc's guest code, plugins, and a Slurm built from source."""
