"""pyxis: runs the tasks of a job step in an unprivileged container."""

VERSION = "0.24.0"
"""The release of NVIDIA's pyxis whose behaviour this follows."""
