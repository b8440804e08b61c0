"""Where a webhook may go. A company chooses the URL, so it must not lead into our own network."""

import re
from contextlib import suppress
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network

import httpx
from django.conf import settings

_HOST = re.compile(rb"[\w.:-]{1,253}")
_GLOBAL_UNICAST = ip_network("2000::/3")
# Python calls these global. They are IETF protocol addresses, Azure's host agent, and IPv4 tunnelled in IPv6.
_NOT_PUBLIC = [ip_network(network) for network in ("192.0.0.0/24", "168.63.129.16/32", "2002::/16", "2001::/23")]


def is_allowed(address: IPv4Address | IPv6Address) -> bool:
    if address.is_loopback:
        return bool(settings.SANDBOX)
    if address.version == 6 and address not in _GLOBAL_UNICAST:
        return False
    return address.is_global and not address.is_multicast and not any(address in network for network in _NOT_PUBLIC)


def check_url(text: str) -> str:
    """Refuse what is plainly unfit. Where a name leads is checked at each connection."""
    try:
        url = httpx.URL(text)
        host = url.host.rstrip(".")
    except (httpx.InvalidURL, UnicodeError):
        raise ValueError("This is not a URL") from None
    if url.scheme not in (("http", "https") if settings.SANDBOX else ("https",)) or not host:
        raise ValueError("Give a whole URL that starts with https://")
    if " " in text or not _HOST.fullmatch(url.raw_host) or (url.port is not None and not 0 < url.port < 2**16):
        raise ValueError("This is not a URL")
    if url.userinfo:
        raise ValueError("Leave out the user name and password; the signature shows who sent a webhook")
    address = None
    with suppress(ValueError):
        address = ip_address("127.0.0.1" if host.rpartition(".")[2] == "localhost" else host)
    if address and not is_allowed(address):
        raise ValueError("The address must be a public one")
    return text
