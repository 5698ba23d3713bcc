"""The steps of `up`. `--dry-run`, the question and the work all come from one list of them."""

from slxc.reconcile.actions.action import Action, Work, apply, losses_of, steps_of, warnings_of

__all__ = ["Action", "Work", "apply", "losses_of", "steps_of", "warnings_of"]
