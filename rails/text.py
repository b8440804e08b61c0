import re

from anyascii import anyascii

_UNPRINTABLE = re.compile(r"[^!-~]+")


def fit(text: str, width: int) -> str:
    """Return users' text as banks carry it: one line of printable ASCII, cut to `width`."""
    return _UNPRINTABLE.sub(" ", anyascii(text)).strip()[:width].rstrip()
