"""Where a build puts its results, each under the path that it will have in a node."""

import shutil
from collections.abc import Mapping
from pathlib import Path


class Stage:
    def __init__(self, root: Path) -> None:
        self._root = root

    def place(self, path: str | Path) -> Path:
        """Where to write the file."""
        place = self._root / Path(path).relative_to("/")
        place.parent.mkdir(parents=True, exist_ok=True)
        return place

    def copy(self, source: Path, path: str | Path | None = None) -> None:
        shutil.copy(source, self.place(path or source), follow_symlinks=False)

    def write(self, texts: Mapping[str, str]) -> None:
        for path, text in texts.items():
            self.place(path).write_text(text, "utf-8")
            self.place(path).chmod(0o755 if text.startswith("#!") else 0o644)
