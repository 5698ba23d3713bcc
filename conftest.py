"""For tests/ and scenarios/ alike."""

import os
import signal

from hypothesis import settings

os.environ["SLXC_OFFLINE"] = "1"
os.environ.pop("SLXC_CLUSTER", None)
# A run in the background ignores Ctrl-C, and so would the commands that tests interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")
