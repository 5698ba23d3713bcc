"""The pytest plugin. It loads itself; this package offers the types of its fixtures."""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from slxc import Cluster

__all__ = ["Cluster"]


def __getattr__(name: str) -> object:
    """Lazy, since pytest imports this package in every suite of whoever installed slxc."""
    if name not in __all__:
        raise AttributeError(f"module 'slxc.testing' has no attribute {name!r}")
    import slxc

    return getattr(slxc, name)
