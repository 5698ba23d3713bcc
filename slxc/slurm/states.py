"""The states of a job, as squeue spells them."""

from collections.abc import Collection

# Each from the one that says most about an array.
UNFINISHED = (
    *("RUNNING", "CONFIGURING", "COMPLETING", "SUSPENDED", "STOPPED", "SIGNALING", "RESIZING"),
    *("STAGE_OUT", "REQUEUED", "PENDING", "REQUEUE_HOLD", "REQUEUE_FED", "RESV_DEL_HOLD"),
    "SPECIAL_EXIT",
)
FINAL = (
    *("FAILED", "OUT_OF_MEMORY", "NODE_FAIL", "BOOT_FAIL", "TIMEOUT", "DEADLINE", "PREEMPTED"),
    *("CANCELLED", "COMPLETED"),
)


def of_whole(states: Collection[str]) -> str:
    """That of an array with tasks in those states. It is COMPLETED only if they all are."""
    ranks = {state: rank for rank, state in enumerate((*UNFINISHED, *FINAL))}
    return min(states, key=lambda state: ranks.get(state, len(UNFINISHED) - 0.5))


def are_final(states: Collection[str]) -> bool:
    return set(states).issubset(FINAL)
