"""Changes that no action can make."""

from slxc.backends import ClusterState
from slxc.errors import SlxcError
from slxc.spec import ClusterSpec
from slxc.state.record import Record, refuse_if_of_first_format
from slxc.state.recording import differences

# A record has only what differs from the default.
_OF_THE_NETWORK = {"internet": ("true", "false"), "host": ("false", "true")}


def refuse_impossible_changes(
    state: ClusterState, spec: ClusterSpec, old: Record, new: Record
) -> None:
    if changed := differences(old, new):
        refuse_if_of_first_format(state, f"be changed. It differs in {', '.join(sorted(changed))}")
    for key, (default, other) in _OF_THE_NETWORK.items():
        if (key in old.settings) != (key in new.settings):
            value = other if key in old.settings else default
            raise SlxcError(
                f"the cluster {state.name} was made with {key} = {value}, "
                "and its network cannot change",
                cure="Repeat the options that it was made with, start another with --name, "
                f"or delete it and its homes: slxc down --name {state.name}",
            )
    path = old.settings.get("shared_path")
    if state.subnet and state.spans_hosts != bool(spec.placement):
        made = f"for {'several hosts' if state.spans_hosts else 'one host'}, and its network"
    elif path != spec.shared_path:
        made = f"with {f'shared_path = {path}' if path else 'no shared_path'}, and its homes' place"
    else:
        return
    raise SlxcError(
        f"the cluster {state.name} was made {made} cannot change",
        cure=f"Start another with --name, or remove it first: slxc down --name {state.name}",
    )
