"""Fetching a file over HTTP."""

import shutil
from http.client import HTTPException
from typing import IO
from urllib.request import urlopen

from slxc.errors import SlxcError


def download(url: str, output: IO[bytes], *, what: str, cure: str) -> None:
    try:
        with urlopen(url, timeout=30) as answer:
            shutil.copyfileobj(answer, output)
            if getattr(answer, "length", 0):
                raise ConnectionError("the download broke off")
    except (OSError, ValueError, HTTPException) as error:
        raise SlxcError(f"cannot download {what}", details=f"{url}: {error}", cure=cure) from None
