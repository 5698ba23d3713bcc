"""Builds one part of a node's software, against that node's Slurm and Python.

Run it as `python3 -m slxc.guest.building`, from where the sources will be installed.
"""
