"""Layers of a few bytes in the cache, under the names of real ones."""

from slxc import cache
from slxc.archive import Entry, pack
from slxc.imaging import store
from slxc.imaging.layers import chain
from slxc.paths import cache_dir


def fill_cache(recipe, text="built here"):
    def keep(layer, below):
        with cache.scratch("small") as folder:
            content = f"{layer.name} {text}".encode()
            (folder / "new").write_bytes(pack([Entry(f"/{layer.name}", content)]).read())
            return store.keep(layer, below, folder / "new")

    stack = []
    for layer in chain(recipe.top):
        stack = keep(layer, stack)
    for sample in recipe.samples:
        keep(sample, [])


def cached_files():
    folders = (cache_dir("built"), cache_dir("partial"))
    return {each.name: each.read_bytes() for folder in folders for each in folder.iterdir()}
