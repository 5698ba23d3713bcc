# In a node, this follows root_package.py in slxc/__init__.py. A packaged plugin has none of it.

import os

_COVERAGE = "/opt/slxc/coverage"

if __name__ == "slxc" and os.path.exists(_COVERAGE):
    from slxc.guest.coverage_table import record_in

    record_in(_COVERAGE)
