"""A mail server that delivers to the users' mailboxes, and sends nothing out of the cluster."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import TYPE_CHECKING

from slxc.archive import Entry
from slxc.services.context import Context, Member, Role
from slxc.services.service import Daemon, Data, Probe, Service

if TYPE_CHECKING:
    from slxc.spec import ClusterSpec

MAILBOXES = "/var/mail"
_CONFIGURATION = "/etc/smtpd.conf"


class MailServer(Service):
    name = "mail"
    # All deliver to the same mailboxes, on the data volume.
    roles = frozenset({Role.CONTROLLER, Role.BACKUP, Role.LOGIN})
    daemons = (
        Daemon(
            "smtpd",
            "/var/log/smtpd.log",
            Probe(("smtpctl", "show", "status")),
            reads=(_CONFIGURATION,),
            writes=("/var/spool/smtpd",),
            logs_times=False,
        ),
    )
    data = (Data("mail", MAILBOXES, "root", "the mailboxes"),)
    grows_in_tests = (f"{MAILBOXES}/*",)

    def packages(self, spec: "ClusterSpec") -> set[str]:
        return {"opensmtpd", "bsd-mailx"}

    def slurm_settings(self, cluster: Context) -> Mapping[str, str]:
        return {"MailProg": "/usr/bin/mail"}

    def files(self, cluster: Context, node: Member) -> list[Entry]:
        return cluster.render({"smtpd/smtpd.conf": _CONFIGURATION})


SERVICE = MailServer()


@dataclass(frozen=True)
class Mail:
    user: str
    """Whose mailbox it is in."""
    to: str
    subject: str
    body: str
    date: datetime


def mail_in(user: str, mailbox: bytes) -> Iterator[Mail]:
    import email.policy  # slow to import

    for text in (b"\n" + mailbox).split(b"\nFrom ")[1:]:
        raw = text.partition(b"\n")[2]
        message = email.message_from_bytes(raw, policy=email.policy.default)
        body = message.get_body()
        content = body.get_payload(decode=True) if body else b""
        assert isinstance(content, bytes)
        yield Mail(
            user,
            str(message.get("To", "")),
            str(message.get("Subject", "")),
            content.decode(errors="replace"),
            message["Date"].datetime,
        )
