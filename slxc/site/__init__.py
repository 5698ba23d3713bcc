"""A site's configuration, or a batch script's header, becomes a cluster.toml."""

from slxc.site.draft import Draft
from slxc.site.importing import draft_from
from slxc.site.saving import save

__all__ = ["Draft", "draft_from", "save"]
