"""The outcome of one check."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Finding:
    check: str
    verdict: Literal["ok", "warning", "problem"]
    """With a warning a cluster runs, though short of something. With a problem it does not."""
    text: str
    cure: str = ""
