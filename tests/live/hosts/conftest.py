import os

import pytest


@pytest.fixture(autouse=True)
def not_root():
    assert os.geteuid() != 0
