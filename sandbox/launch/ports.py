"""Loopback ports."""

import errno
import random
import socket

from click import ClickException

HOST = "127.0.0.1"
# Below the ports that the system gives to outgoing connections, so none is taken while its process restarts.
_PRIVATE_PORTS = range(10_000, 32_768)


def url(port: int, scheme: str = "http") -> str:
    return f"{scheme}://{HOST}:{port}"


def free(count: int, *, besides: int = 0) -> list[int]:
    candidates = random.SystemRandom().sample(_PRIVATE_PORTS, count + 100)
    found = (port for port in candidates if port != besides and not _refusal(port))
    return [next(found) for _ in range(count)]


def require_free(port: int) -> None:
    """granian would quietly share a port with another granian, so ask first."""
    if error := _refusal(port):
        reason = "is already in use" if error.errno == errno.EADDRINUSE else f"cannot be used ({error.strerror})"
        raise ClickException(f"Port {port} {reason}. Choose another with --port.")


def listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((HOST, port)) == 0


def _refusal(port: int) -> OSError | None:
    try:
        socket.create_server((HOST, port)).close()
    except OSError as error:
        return error
    return None
