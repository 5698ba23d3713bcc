"""Recipes in images/ become root filesystems, cached by a hash of their inputs."""

from slxc.imaging.build import build
from slxc.imaging.recipe import BaseImage, Recipe, all_recipes, load_recipe

__all__ = ["BaseImage", "Recipe", "all_recipes", "build", "load_recipe"]
