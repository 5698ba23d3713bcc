import os
from pathlib import Path

Path(f"/shared/epilog-{os.environ['SLURM_JOB_ID']}").touch()
