"""A hook for mkdocs. The site has only docs/, so a link to another file becomes that file's path.

On a forge those links work as they are.
"""

import logging
import re
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
# A block of code matches first, and so is left alone.
_CODE_OR_LINK = re.compile(r"(?s)```.*?```|\[(?P<text>[^\[\]]*)\]\(\.\./(?P<path>[^)#]*)[^)]*\)")
_log = logging.getLogger("mkdocs.hooks.site_links")


def on_page_markdown(markdown, page, **_):
    def plain(found):
        text, path = found["text"], found["path"]
        if path is None:
            return found[0]
        if not (ROOT / path).exists():
            _log.warning("%s links to ../%s, which does not exist", page.file.src_uri, path)
        return f"`{path}`" if path.endswith(text.strip("`/")) else f"{text} (`{path}`)"

    return _CODE_OR_LINK.sub(plain, markdown)
