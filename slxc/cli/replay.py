"""`slxc replay`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from slxc import replay as replaying
from slxc.cli.options import Name
from slxc.cli.output import print_warnings, shown_progress
from slxc.connection import connect_to
from slxc.errors import SlxcError

_NOTICEABLE_LAG = 2


def replay(
    file: Annotated[Path, Argument(help="From sacct --parsable2, or a Standard Workload Format.")],
    speed: Annotated[float, Option(help="How many times faster time passes.")] = 1,
    size: Annotated[float, Option(help="The factor for each job's number of nodes.")] = 1,
    name: Name = None,
) -> None:
    """Submit a site's past jobs at their times, and wait for their end."""
    for option, value in {"--speed": speed, "--size": size}.items():
        if not 1e-6 <= value <= 1e6:
            raise SlxcError(
                f"{option} cannot be {value:g}", cure="Give a factor such as 0.5 or 60."
            )
    trace = replaying.read_trace(file)
    cluster = connect_to(name)
    _print_rows("These rows are left out:", trace.left_out.lines())
    with shown_progress() as progress:
        outcome = replaying.replay(cluster, trace.jobs, speed, size, progress)
    _print_rows("These jobs were changed:", outcome.changed.lines())
    _print_rows("These jobs were not taken:", outcome.refused.lines())
    stuck = [f"{count:,}: {reason}" for reason, count in outcome.stuck.most_common()]
    _print_rows("These jobs still wait, though the cluster is idle:", stuck)
    if outcome.lag > _NOTICEABLE_LAG:
        print_warnings([f"Submissions were up to {outcome.lag:.0f} s late. Lower --speed."])
    if not outcome.submitted:
        raise SlxcError(f"Slurm took no job of {file}")
    total = len(trace.jobs) + trace.left_out.counts.total()
    print(f"Replayed {outcome.submitted:,} of {total:,} rows. `slxc report` shows their waits.")


def _print_rows(heading: str, lines: list[str]) -> None:
    if lines:
        print(heading, *lines, sep="\n  ", flush=True)
