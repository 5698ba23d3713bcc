"""A ClusterSpec and templates/ become each node's files. Nothing here touches a node."""

from slxc.render.files import example_cluster_file, example_plugin_files, render_files
from slxc.render.node_files import render_node_files
from slxc.render.service_files import render_service_files, shared_folder_list

__all__ = [
    "example_cluster_file",
    "example_plugin_files",
    "render_files",
    "render_node_files",
    "render_service_files",
    "shared_folder_list",
]
