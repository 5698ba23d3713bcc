"""What a job_submit plugin can do."""

from slxc.guest.job_submit.description import JobDescription, JobRecord

said: dict[str, list[str]] = {"user": [], "log": []}
"""During the present request."""


class Plugin:
    """One instance takes all requests, one at a time, until its source is edited.

    To refuse a request, raise Refusal.
    """

    def job_submit(self, job: JobDescription, submit_uid: int) -> None:
        """For each new job, before Slurm has checked it or given it defaults."""

    def job_modify(self, change: JobDescription, job: JobRecord, submit_uid: int) -> None:
        """For `scontrol update`. `change` has only what the request sets."""

    def tell_user(self, message: str) -> None:
        """The command that sent the request prints it."""
        said["user"].append(str(message))

    def log(self, message: str) -> None:
        """In slurmctld's log."""
        said["log"].append(str(message))
