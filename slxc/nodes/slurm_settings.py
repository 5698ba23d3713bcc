"""What services and cluster.toml add to slurm.conf."""

from collections.abc import Mapping

from slxc.nodes.members import services_of
from slxc.services import Context
from slxc.spec import Setting


def service_settings(cluster: Context) -> list[Mapping[str, str]]:
    return list(filter(None, (each.slurm_settings(cluster) for each in services_of(cluster.spec))))


def own_settings(cluster: Context) -> dict[str, Setting]:
    """Those of cluster.toml, with the flags that services cannot do without."""
    settings = cluster.spec.slurm_settings
    stock = {key: value for each in service_settings(cluster) for key, value in each.items()}
    flags: dict[str, list[str]] = {}
    for service in services_of(cluster.spec):
        for key, words in service.slurm_flags(cluster).items():
            flags.setdefault(key, []).extend(words)
    for key, words in flags.items():
        if words:
            given = cluster.spec.slurm.setting(key).strip('"') or stock.get(key, "")
            listed = [each for each in given.split(",") if each]
            taken = set(map(_name_of, listed))
            settings = {
                name: each for name, each in settings.items() if name.lower() != key.lower()
            }
            settings[key] = ",".join([*listed, *(w for w in words if _name_of(w) not in taken)])
    return settings


def _name_of(flag: str) -> str:
    return flag.partition("=")[0].strip().lower()
