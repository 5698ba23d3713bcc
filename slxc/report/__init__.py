"""One HTML page of what happened on a cluster."""

from slxc.report.gathering import gather
from slxc.report.page import page_of

__all__ = ["gather", "page_of"]
