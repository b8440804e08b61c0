"""A connection to a bank's SFTP server, made only if the server shows the host key that we were given."""

import base64
import io
import socket
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress

import paramiko

from rails.config import Sftp, SftpSecrets
from rails.models import Channel


class SftpFailed(Exception):
    """The server could not be reached, was not the bank's, or broke off."""


@contextmanager
def connect(channel: Channel) -> Iterator[paramiko.SFTPClient]:
    """Turn every failure of the connection, in the block too, into SftpFailed."""
    server: Sftp = channel.parsed_settings().sftp
    secrets: SftpSecrets = channel.parsed_secrets()
    timeout = channel.timeout_seconds
    try:
        host_key = parse_host_key(server.host_key)
        private_key = parse_private_key(secrets.private_key) if secrets.private_key else None
    except ValueError as error:
        raise SftpFailed(str(error)) from None
    try:
        with closing(paramiko.Transport(socket.create_connection((server.host, server.port), timeout))) as transport:
            transport.banner_timeout = transport.handshake_timeout = transport.auth_timeout = timeout
            transport.connect(host_key, server.username, secrets.password, private_key)
            session = transport.open_session(timeout=timeout)
            session.settimeout(timeout)
            session.invoke_subsystem("sftp")
            yield paramiko.SFTPClient(session)
    except (OSError, EOFError, paramiko.SSHException, paramiko.SFTPError) as error:
        raise SftpFailed(f"{type(error).__name__}: {error}") from None


def exists(server: paramiko.SFTPClient, path: str) -> bool:
    try:
        server.stat(path)
    except FileNotFoundError:
        return False
    return True


def parse_host_key(line: str) -> paramiko.PKey:
    kind, _, encoded = line.partition(" ")
    try:
        return paramiko.PKey.from_type_string(kind, base64.b64decode(encoded))
    except (ValueError, paramiko.SSHException, paramiko.pkey.UnknownKeyType):
        raise ValueError("The host key is not an Ed25519, ECDSA or RSA public key") from None


def parse_private_key(text: str) -> paramiko.PKey:
    for kind in (paramiko.Ed25519Key, paramiko.ECDSAKey, paramiko.RSAKey):
        with suppress(ValueError, paramiko.SSHException):
            return kind.from_private_key(io.StringIO(text))
    raise ValueError("The private key is not an Ed25519, ECDSA or RSA key without a passphrase")
