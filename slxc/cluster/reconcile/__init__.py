"""From the cluster that there is to the one in the spec. A new cluster is one with no nodes."""

from slxc.cluster.reconcile.carrying_out import carry_out
from slxc.cluster.reconcile.losses import losses_of
from slxc.cluster.reconcile.plan import Plan, plan_for

__all__ = ["Plan", "carry_out", "losses_of", "plan_for"]
