"""From the cluster that there is to the one in the spec. A new cluster is one with no nodes.

`wanted_state` and `observe` give two values, `diff` turns them into actions, and `apply` runs them.
"""

from slxc.reconcile.actions import Action, Work, apply, losses_of, steps_of, warnings_of
from slxc.reconcile.diff import diff
from slxc.reconcile.observing import observe
from slxc.reconcile.wanted import Wanted, wanted_state

__all__ = [
    "Action",
    "Wanted",
    "Work",
    "apply",
    "diff",
    "losses_of",
    "observe",
    "steps_of",
    "wanted_state",
    "warnings_of",
]
