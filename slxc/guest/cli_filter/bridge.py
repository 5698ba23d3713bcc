"""The Python side of shim.c."""

from slxc.guest import tracing
from slxc.guest.cli_filter.options import Options
from slxc.guest.cli_filter.plugin import Plugin
from slxc.guest.spank import failures, native
from slxc.guest.spank.loading import subclass_in

_NO_VALUE = 0xFFFFFFFE
_loaded: dict[str, Plugin] = {}


def dispatch(name: str, source: str, callback: str, first: int, second: int, third: int) -> bool:
    """The numbers are the callback's arguments in C. False ends the command."""
    tracing.adopt_process()
    try:
        if name not in _loaded:
            _loaded[name] = subclass_in(source, Plugin)()
        if callback == "setup_defaults":
            _loaded[name].setup_defaults(Options(first, is_early=bool(second)))
        elif callback == "pre_submit":
            _loaded[name].pre_submit(Options(first, is_early=False), second)
        else:
            _loaded[name].post_submit(first, second, None if third == _NO_VALUE else third)
    except BaseException as error:
        native.log("slurm_error", name, failures.describe(error))
        return False
    return True
