import os
import sys

from slxc.guest.pyxis.preload import Preload


def test_module_is_imported(monkeypatch):
    monkeypatch.delitem(sys.modules, "colorsys", raising=False)
    Preload("colorsys").finish()
    assert "colorsys" in sys.modules


def test_no_thread_is_left_to_hold_a_lock_across_a_fork():
    for module in ["os", "no_such_module"] * 200:
        before = set(os.listdir("/proc/self/task"))
        Preload(module).finish()
        assert set(os.listdir("/proc/self/task")) <= before
