"""A ClusterSpec and templates/ become each node's files. Nothing here touches a node."""

from slxc.render.files import example_cluster_file, render_files

__all__ = ["example_cluster_file", "render_files"]
