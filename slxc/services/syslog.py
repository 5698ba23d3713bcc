"""The system's log, in which prologs and site scripts write."""

from slxc.services.context import Role
from slxc.services.service import CoreService, Daemon, Probe


class Syslog(CoreService):
    name, order = "syslog", 2
    roles = frozenset(Role)
    daemons = (Daemon("syslog", "/var/log/syslog", Probe(("ss", "-Hxa"), ("/dev/log",))),)


SERVICE = Syslog()
