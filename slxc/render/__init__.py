"""Turns templates/ into text. It knows no node."""

from slxc.render.examples import example_cluster_file, example_plugin
from slxc.render.templates import render, rendered, text_file

__all__ = ["example_cluster_file", "example_plugin", "render", "rendered", "text_file"]
