"""For tests/ and scenarios/ alike."""

import os

from hypothesis import settings

os.environ["SLXC_OFFLINE"] = "1"
os.environ.pop("SLXC_CLUSTER", None)

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")
