"""What batch jobs have written, for a failed test and a report."""

from slxc.cluster.job_access import JobAccess
from slxc.connection import ClusterConnection
from slxc.errors import last_lines
from slxc.parallel import in_parallel
from slxc.slurm import JobInfo, queries
from slxc.slurm.batch import output_of
from slxc.slurm.job import summary_of

_LINES, _BYTES = 40, 16 << 10


def job_outputs(cluster: ClusterConnection, since: float, most: int) -> list[tuple[str, str]]:
    """Each job in a line, with the end of its output. Of too many, it takes those that failed."""
    access = JobAccess(cluster, last_bytes=_BYTES)
    jobs = [each for each in queries.jobs(access.ask) if each.output_path and each.nodes]
    jobs = [each for each in jobs if not each.ended or each.ended.timestamp() >= int(since)]
    chosen = sorted(jobs, key=lambda each: (each.state == "COMPLETED", -each.id))[:most]

    def shown(job: JobInfo) -> tuple[str, str]:
        return f"{summary_of([job])}, in {job.output_path}", last_lines(
            output_of(access, job), _LINES
        )

    return in_parallel(shown, sorted(chosen, key=lambda each: each.id))
