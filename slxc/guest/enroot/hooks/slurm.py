"""Stock hooks for MPI, PyTorch and SHARP under Slurm."""

from __future__ import annotations

from slxc.guest.enroot.assembly import Assembly

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Mapping

_PMIX_PARAMETERS = {
    "PMIX_MCA_ptl": "PMIX_PTL_MODULE",
    "PMIX_MCA_psec": "PMIX_SECURITY_MODE",
    "PMIX_MCA_gds": "PMIX_GDS_MODULE",
}
_IF_PRESENT = "x-create=dir,rbind,rw,nosuid,nodev,noexec,private,nofail,silent"


def pass_pmi(container: Assembly) -> None:
    caller = container.caller
    if not (caller.get("SLURM_JOB_ID") and caller.get("SLURM_STEP_ID")):
        return
    uses_pmix = (caller.get("SLURM_MPI_TYPE") or "pmix").startswith("pmix")
    prefixes = ("SLURM_", "PMI_", "PMIX_") if uses_pmix else ("SLURM_", "PMI_")
    container.variables += [pair for pair in caller.items() if pair[0].startswith(prefixes)]
    if not uses_pmix:
        return
    for parameter, source in _PMIX_PARAMETERS.items():
        if caller.get(source) and not caller.get(parameter):
            container.variables.append((parameter, caller[source]))
    for folder in _pmix_folders(caller):
        container.mount(folder, folder, _IF_PRESENT)


def _pmix_folders(caller: Mapping[str, str]) -> Iterator[str]:
    """The server's, and the step's own, where PMIx 5 keeps its shared memory."""
    if server := caller.get("PMIX_SERVER_TMPDIR"):
        yield server
    if system := caller.get("PMIX_SYSTEM_TMPDIR"):
        step = f"{caller['SLURM_JOB_ID']}.{caller['SLURM_STEP_ID']}"
        yield f"{system}/spmix_appdir_{caller.get('SLURM_JOB_UID')}_{step}"
        yield f"{system}/spmix_appdir_{step}"  # as older releases of Slurm name it


def set_up_pytorch(container: Assembly) -> None:
    if not container.has("PYTORCH_VERSION"):
        return
    get = container.caller.get

    def number(name: str) -> int:
        return int(text) if (text := get(name, "")).isdecimal() else 0

    job = number("SLURM_JOB_ID")
    shares_nodes = number("SLURM_STEP_NUM_TASKS") > number("SLURM_STEP_NUM_NODES")
    wanted = {
        "MASTER_ADDR": first_host(get("SLURM_STEP_NODELIST", "")),
        "MASTER_PORT": str(61000 + job % 4536) if job else "",
        "WORLD_SIZE": get("SLURM_NTASKS"),
        "RANK": get("SLURM_PROCID"),
        "LOCAL_RANK": get("SLURM_LOCALID"),
        "OMP_NUM_THREADS": "1" if shares_nodes else "",
    }
    _set_if_absent(container, wanted)


def set_up_sharp(container: Assembly) -> None:
    variables = dict(container.variables) | container.caller
    has_devices = variables.get("MELLANOX_VISIBLE_DEVICES", "") not in ("", "void", "none")
    if has_devices and container.caller.get("SLURM_NETWORK") == "sharp":
        wanted = {
            "SHARP_COLL_LOCK_ON_COMM_INIT": "1",
            "SHARP_COLL_NUM_COLL_GROUP_RESOURCE_ALLOC_THRESHOLD": "0",
            "NCCL_COLLNET_ENABLE": "1",
            "NCCL_SHARP_GROUP_SIZE_THRESH": container.caller.get("SLURM_JOB_NUM_NODES"),
        }
        _set_if_absent(container, wanted)


def _set_if_absent(container: Assembly, wanted: Mapping[str, str | None]) -> None:
    for name, value in wanted.items():
        if value and not container.has(name):
            container.variables.append((name, value))


def first_host(hostlist: str) -> str:
    """Without scontrol, which may not be on the daemon's PATH."""
    text, *bracketed = hostlist.split("[")
    for piece in bracketed:
        ranges, _, rest = piece.partition("]")
        text += ranges.split(",")[0].split("-")[0] + rest
    return text.split(",")[0]
