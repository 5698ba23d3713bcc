"""The #SBATCH lines of a batch script, as sbatch reads them."""

import re
import shlex
from collections.abc import Iterator

from slxc.errors import suggest
from slxc.site.draft import Draft, Place
from slxc.site.syntax import Row, Setting

_WITH_VALUE = """account acctg-freq array batch bb bbf begin chdir cluster-constraint clusters
    comment constraint container container-id core-spec cores-per-socket cpu-freq cpus-per-gpu
    cpus-per-task deadline delay-boot dependency distribution error exclude export export-file extra
    extra-node-info gid gpu-bind gpu-freq gpus gpus-per-node gpus-per-socket gpus-per-task gres
    gres-flags hint input job-name kill-on-invalid-dep licenses mail-type mail-user mcs-label mem
    mem-bind mem-per-cpu mem-per-gpu mincpus network nodefile nodelist nodes ntasks ntasks-per-core
    ntasks-per-gpu ntasks-per-node ntasks-per-socket open-mode output partition prefer priority
    profile qos reservation segment signal sockets-per-node switches tasks-per-node thread-spec
    threads-per-core time time-min tmp tres-bind tres-per-task uid wait-all-nodes wckey
    container-env container-image container-mounts container-name container-save container-unshare
    container-workdir""".split()  # noqa: SIM905
_FLAGS = """contiguous exclusive get-user-env hold ignore-pbs nice no-kill no-requeue oom-kill-step
    overcommit oversubscribe parsable propagate quiet reboot requeue resv-ports spread-job stepmgr
    test-only use-min-nodes verbose wait container-entrypoint container-entrypoint-log
    container-mount-home container-readonly container-remap-root container-writable
    no-container-entrypoint no-container-mount-home no-container-remap-root""".split()  # noqa: SIM905
_SHORT = dict(
    re.findall(
        r"(\w)=(\S+)",
        """A=account a=array B=extra-node-info b=begin C=constraint c=cpus-per-task D=chdir
        d=dependency e=error F=nodefile G=gpus H=hold i=input J=job-name k=no-kill L=licenses
        M=clusters m=distribution N=nodes n=ntasks O=overcommit o=output p=partition Q=quiet q=qos
        S=core-spec s=oversubscribe t=time v=verbose W=wait w=nodelist x=exclude""",
    )
)
_MAX_LINE_LENGTH = 65536
_ALIASES = {"tasks-per-node": "ntasks-per-node"}


def read_header(lines: list[tuple[Place, str]], draft: Draft) -> list[Row]:
    """The options by their long names: one row, or one for each part of a heterogeneous job."""
    parts: list[Row] = [{}]
    has_ended = False
    for place, line in lines:
        if not re.match(r"\s*#SBATCH\b", line):
            has_ended = has_ended or line.strip()[:1] not in ("", "#")
        elif has_ended or not line.startswith("#"):
            reason = "sbatch skips one that is indented or follows a command"
            draft.dropped(place, f"#SBATCH at line {place.line}", reason)
        elif (words := _words(line.removeprefix("#SBATCH"), place)) in (["hetjob"], ["packjob"]):
            parts.append({})
        else:
            parts[-1] |= {each.key.removeprefix("--"): each for each in _options(words, place)}
    return parts


def _words(text: str, place: Place) -> list[str]:
    if len(text) > _MAX_LINE_LENGTH:  # shlex takes minutes over a megabyte
        raise place.error(f"it is too long, and the limit is {_MAX_LINE_LENGTH} characters")
    try:
        return shlex.split(text.replace("\xa0", " "), comments=True)
    except ValueError:
        raise place.error("a quote is not closed, or the line ends in a backslash") from None


def _options(words: list[str], place: Place) -> Iterator[Setting]:
    while words:
        word = words.pop(0)
        if word.startswith("--"):
            name, has_value, value = word[2:].partition("=")
            name = _full_name(name, place)
        elif word.startswith("-") and word[1:2] in _SHORT:
            name, has_value, value = _SHORT[word[1]], word[2:], word[2:]
            # As in -HN4. Only -k takes an optional value.
            if value and name in _FLAGS and name != "no-kill":
                words.insert(0, f"-{value}")
                value = ""
        else:
            raise place.error(f"{word.partition('=')[0]!a} is not an option of sbatch's")
        if name in _WITH_VALUE and not has_value:
            if not words:
                raise place.error(f"--{name} needs a value")
            value = words.pop(0)
        yield Setting(f"--{_ALIASES.get(name, name)}", value, place)


def _full_name(name: str, place: Place) -> str:
    known = _WITH_VALUE + _FLAGS
    fitting = [name] if name in known else [each for each in known if each.startswith(name)]
    if len(fitting) != 1:
        raise place.error(
            f"{f'--{name}'!a} is not an option of sbatch's or of pyxis's",
            suggest(name, fitting or known).partition("Choose from")[0]
            or "If a plugin of the site's adds it, leave it out.",
        )
    return fitting[0]
