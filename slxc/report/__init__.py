"""One HTML page of what happened on a cluster."""

from slxc.report.gathering import gather
from slxc.report.page import comparison_of, page_of

__all__ = ["comparison_of", "gather", "page_of"]
