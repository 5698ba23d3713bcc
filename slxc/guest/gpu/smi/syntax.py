"""nvidia-smi's command line."""

INVALID, NOT_PERMITTED, NOT_FOUND, NO_DRIVER = 2, 4, 6, 9

USAGE = """\
nvidia-smi of slxc's simulated driver. Its GPUs run no CUDA, and are always idle.

  nvidia-smi [-i ID,...]              the table
      -L, --list-gpus
      --query-gpu=FIELD,... --format=csv[,noheader][,nounits]
      --query-compute-apps=FIELD,... --format=csv[,noheader][,nounits]
      --version
  nvidia-smi pmon [-i ID,...] [-c COUNT] [-d SECONDS]

For root:
      -pm, --persistence-mode=0|1     -c, --compute-mode=MODE
      -pl, --power-limit=WATTS        -acp, --applications-clocks-permission=0|1
      -ac, --applications-clocks=MEMORY,GRAPHICS      -rac, --reset-applications-clocks
      -lgc, --lock-gpu-clocks=MIN[,MAX]               -rgc, --reset-gpu-clocks"""

# Each long name, with its short one and whether it takes a value.
_OPTIONS = {
    "help": ("h", False),
    "version": (None, False),
    "id": ("i", True),
    "format": (None, True),
    "list-gpus": ("L", False),
    "query-gpu": (None, True),
    "query-compute-apps": (None, True),
    "persistence-mode": ("pm", True),
    "compute-mode": ("c", True),
    "power-limit": ("pl", True),
    "applications-clocks": ("ac", True),
    "reset-applications-clocks": ("rac", False),
    "applications-clocks-permission": ("acp", True),
    "lock-gpu-clocks": ("lgc", True),
    "reset-gpu-clocks": ("rgc", False),
}
_PMON_OPTIONS = {"id": ("i", True), "count": ("c", True), "delay": ("d", True)}


class Refusal(Exception):
    def __init__(self, message: str, status: int = INVALID) -> None:
        super().__init__(message)
        self.status = status


def parse(arguments: list[str]) -> tuple[str, dict[str, str]]:
    """What to do, and every option by its long name."""
    is_pmon = arguments[:1] == ["pmon"]
    known = _PMON_OPTIONS if is_pmon else _OPTIONS
    spellings = {f"--{name}": name for name in known}
    spellings |= {f"-{short}": name for name, (short, _) in known.items() if short}

    options, words = {}, iter(arguments[is_pmon:])
    for word in words:
        spelling, equals, value = word.partition("=")
        if spelling not in spellings:
            raise Refusal(
                f"ERROR: {spelling} is not supported by slxc's simulated nvidia-smi. "
                "Please run 'nvidia-smi -h'."
            )
        name = spellings[spelling]
        if known[name][1] and not (value := value if equals else next(words, "")):
            raise Refusal(f"ERROR: Missing value for {spelling}. Please run 'nvidia-smi -h'.")
        options[name] = value
    if is_pmon:
        return "pmon", options

    command, *others = [name for name in options if name not in ("id", "format")] or ["table"]
    if others or ("format" in options and not command.startswith("query-")):
        raise Refusal("Invalid combination of input arguments. Please run 'nvidia-smi -h'.")
    return command, options
