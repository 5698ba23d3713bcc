"""Whether a host can run a cluster, and the cure where it cannot."""

from slxc.doctor.examination import add_diagnosis, examine
from slxc.doctor.finding import Finding
from slxc.doctor.host import unenforced
from slxc.doctor.kernel import USER_NAMESPACE_TEST, NoUserNamespaces

__all__ = [
    "USER_NAMESPACE_TEST",
    "Finding",
    "NoUserNamespaces",
    "add_diagnosis",
    "examine",
    "unenforced",
]
