"""What slxc would make of a spec, found without an engine."""

from ipaddress import IPv4Network

from slxc.reconcile import wanted_state
from slxc.services import all_services
from slxc.state.recording import record_of

SUBNET = IPv4Network("10.213.0.0/23")


def wanted_for(spec, earlier=None, *, enforced=("memory", "swap", "cores")):
    """`earlier` is the record of the cluster, which keeps its secrets."""
    secrets = {path: b"secret" for service in all_services() for path in service.secret_paths}
    secrets.pop("/etc/slxc/registry/names")
    return wanted_state(spec, record_of(spec, earlier), SUBNET, enforced, secrets, format=3)


def content_of(spec, node, path, **options):
    files = wanted_for(spec, **options).nodes[node].files
    return {each.path: each.content for each in files}[path]
