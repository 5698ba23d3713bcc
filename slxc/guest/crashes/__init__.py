"""Records why one of Slurm's programs died, and what a sanitizer found in it.

handler.c runs inside the program, and starts `recording` with what it has gathered.
"""
