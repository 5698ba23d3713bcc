"""What each node of a spec should be. Nothing here touches a node or an engine."""

from slxc.nodes.image import NodeImage, image_of, images_of
from slxc.nodes.members import members_of, node_with, services_on
from slxc.nodes.node_spec import NodeSpec
from slxc.nodes.node_specs import context_of, node_specs

__all__ = [
    "NodeImage",
    "NodeSpec",
    "context_of",
    "image_of",
    "images_of",
    "members_of",
    "node_specs",
    "node_with",
    "services_on",
]
