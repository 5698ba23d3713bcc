"""What nvidia-smi prints, in the real layout, since scripts cut it by line and column."""

import time

from slxc.guest.gpu.driver import Driver
from slxc.guest.gpu.smi.device import Device, full_name
from slxc.guest.gpu.smi.syntax import Refusal

Options = dict[str, str]

_UNITS = ("MiB", "MHz", "W", "%")
_WIDTHS = (41, 24, 22)
_HEADINGS = [
    (
        " GPU  Name                 Persistence-M",
        " Bus-Id          Disp.A",
        " Volatile Uncorr. ECC",
    ),
    (
        " Fan  Temp   Perf          Pwr:Usage/Cap",
        "           Memory-Usage",
        " GPU-Util  Compute M.",
    ),
    ("", "", "               MIG M."),
]
_PROCESS_FIELDS = {
    **{name: name for name in ("timestamp", "gpu_name", "gpu_bus_id", "gpu_uuid", "pid")},
    **dict.fromkeys(("name", "process_name"), "process_name"),
    **dict.fromkeys(("used_memory", "used_gpu_memory"), "used_gpu_memory [MiB]"),
}
_PMON_COLUMNS = ("pid", "type", "sm", "mem", "enc", "dec", "jpg", "ofa", "command")
_PMON_UNITS = ("#", "C/G", "%", "%", "%", "%", "%", "%", "name")


def versions(driver: Driver) -> None:
    print(f"NVIDIA-SMI version  : {driver.version} (simulated by slxc)")
    print(f"DRIVER version      : {driver.version}\nCUDA Version        : {driver.cuda}")


def _list(devices: list[Device], _: Options) -> None:
    for device in devices:
        print(f"GPU {device.index}: {device.gpu.name} (UUID: {device.gpu.uuid})")


def _table(devices: list[Device], _: Options) -> None:
    def cells(texts: tuple[str, ...]) -> str:
        return "|".join(["", *map(str.ljust, texts, _WIDTHS), ""])

    def rule(edge: str, fill: str) -> str:
        return edge + "+".join(fill * width for width in _WIDTHS) + edge

    driver, width = devices[0].driver, sum(_WIDTHS) + 2
    border = f"+{'-' * width}+"
    title = f" NVIDIA-SMI {driver.version:22} Driver Version: {driver.version:14} CUDA Version: "
    lines = [time.asctime(), border, f"|{title + driver.cuda:{width}}|", rule("|", "-")]
    lines += [*map(cells, _HEADINGS), rule("|", "=")]
    for device in devices:
        lines += [*map(cells, _rows(device)), rule("+", "-")]
    lines += ["", border, f"|{' Processes:':{width}}|", f"|{'=' * width}|"]
    lines += [f"|{'  No running processes found':{width}}|", border]
    print(*lines, "These GPUs are simulated by slxc, and run no CUDA.", sep="\n")


def _rows(device: Device) -> list[tuple[str, ...]]:
    gpu, fields = device.gpu, device.fields()
    persistence = "On" if fields["persistence_mode"] == "Enabled" else "Off"
    mode = fields["compute_mode"].replace("Exclusive_", "E. ")
    draw, cap = (f"{float(fields[name][:-2]):.0f}W" for name in ("power.draw", "power.limit"))
    return [
        (f"{device.index:4}  {gpu.name:30.30}{persistence:>3}", f"   {gpu.bus_id} Off", f"{0:21}"),
        (
            f" N/A {fields['temperature.gpu']:>4}C {fields['pstate']:>5} {draw:>15} / {cap:>5}",
            f"{0:9}MiB / {gpu.memory:6}MiB",
            f"{0:7}% {mode:>12}",
        ),
        ("", "", f"{fields['mig.mode.current']:>21}"),
    ]


def _query_gpus(devices: list[Device], options: Options) -> None:
    has_header, has_units = _format(options)
    rows = [device.fields() for device in devices]
    names = [full_name(name.strip()) for name in options["query-gpu"].split(",")]
    _refuse_unknown(names, rows[0])
    units = {name: unit for name in names if (unit := rows[0][name].split()[-1]) in _UNITS}
    if has_header:
        print(", ".join(f"{name} [{units[name]}]" if name in units else name for name in names))
    for row in rows:
        bare = {} if has_units else {name: row[name].split()[0] for name in units}
        print(", ".join((row | bare)[name] for name in names))


def _query_processes(_: list[Device], options: Options) -> None:
    has_header = _format(options)[0]
    names = [name.strip() for name in options["query-compute-apps"].split(",")]
    _refuse_unknown(names, _PROCESS_FIELDS)
    if has_header:
        print(", ".join(_PROCESS_FIELDS[name] for name in names))


def _format(options: Options) -> tuple[bool, bool]:
    words = {word.strip() for word in options.get("format", "").split(",")}
    if words - {"noheader", "nounits"} != {"csv"}:
        raise Refusal("A query needs --format=csv, to which noheader and nounits may be added.")
    return "noheader" not in words, "nounits" not in words


def _refuse_unknown(names: list[str], known: dict[str, str]) -> None:
    for name in names:
        if name not in known:
            raise Refusal(
                f'Field "{name}" is not a valid field to query.\n'
                f"slxc's simulated nvidia-smi has: {', '.join(known)}"
            )


def _monitor(devices: list[Device], options: Options) -> None:
    def row(first: str, cells: tuple[str, ...]) -> None:
        print(f"{first:5}{cells[0]:>12}", *(f"{cell:>6}" for cell in cells[1:]), flush=True)

    count, delay = options.get("count"), options.get("delay", "1")
    if not all(text.isdecimal() and int(text) > 0 for text in (count or "1", delay)):
        raise Refusal("pmon's count and delay must be whole numbers above 0.")
    row("# gpu", _PMON_COLUMNS)
    row("# Idx", _PMON_UNITS)
    for sample in range(int(count or 2**62)):
        time.sleep(int(delay) if sample else 0)
        for device in devices:
            row(f"{device.index:5}", ("-",) * len(_PMON_COLUMNS))


REPORTS = {
    "table": _table,
    "list-gpus": _list,
    "query-gpu": _query_gpus,
    "query-compute-apps": _query_processes,
    "pmon": _monitor,
}
