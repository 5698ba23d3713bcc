"""Recipes in images/ become layers, each cached by a hash of its inputs."""

from slxc.imaging.build import build, built, layers_of
from slxc.imaging.recipe import Recipe, all_recipes, load_recipe

__all__ = ["Recipe", "all_recipes", "build", "built", "layers_of", "load_recipe"]
