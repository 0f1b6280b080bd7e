"""Network addresses as users write them."""

import socket
import ssl
from dataclasses import dataclass, field
from typing import NamedTuple
from urllib.parse import unquote, urlsplit

from floortrack.common.errors import InputError

LOOPBACK = "127.0.0.1"


class Address(NamedTuple):
    host: str
    port: int

    @classmethod
    def parse(cls, text: str, default_port: int) -> "Address":
        """HOST:PORT, HOST, :PORT or PORT. An IPv6 host goes in brackets."""
        try:
            parts = urlsplit(f"//:{text}" if text.isdigit() else f"//{text}")
            port = default_port if parts.port is None else parts.port
            if parts.path or "@" in text:
                raise ValueError
        except ValueError:
            raise InputError("write it as HOST:PORT, such as 127.0.0.1:8080") from None
        return cls(parts.hostname or LOOPBACK, port)

    def __str__(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"

    def listen(self, remedy: str) -> socket.socket:
        """A listening socket. Port 0 takes any that is free."""
        family = socket.AF_INET6 if ":" in self.host else socket.AF_INET
        try:
            return socket.create_server(self, family=family)
        except OSError as error:
            cause = str(error.strerror).partition(" (while")[0]
            raise InputError(f"cannot listen on {self}: {cause}. {remedy}") from None

    def reachable(self) -> "Address":
        """Where a client on this machine finds a server that is bound here."""
        return Address({"0.0.0.0": LOOPBACK, "::": "::1"}.get(self.host, self.host), self.port)


@dataclass(frozen=True)
class Broker:
    """Where an MQTT broker is and how to sign in. Printing it shows no secret."""

    address: Address
    tls: ssl.SSLContext | None = None
    user: str | None = None
    password: str | None = field(default=None, repr=False)

    @classmethod
    def parse(cls, url: str) -> "Broker":
        """mqtt://[USER:PASSWORD@]HOST[:PORT], or mqtts:// for TLS."""
        try:
            parts = urlsplit(url if "://" in url else f"mqtt://{url}")
            default_port = {"mqtt": 1883, "mqtts": 8883}[parts.scheme]
            if not parts.hostname or parts.port == 0 or parts.path.strip("/") or "#" in url:
                raise ValueError
            parts.hostname.encode("idna")
        except (KeyError, ValueError):  # the URL may hold a password, so it is not repeated
            raise InputError(
                "write the broker as mqtt://HOST:PORT, or mqtts://HOST:PORT for TLS, "
                "with any special characters of a password percent-encoded"
            ) from None
        return cls(
            Address(parts.hostname, parts.port or default_port),
            ssl.create_default_context() if parts.scheme == "mqtts" else None,
            parts.username and unquote(parts.username),
            parts.password and unquote(parts.password),
        )

    def __str__(self) -> str:
        return f"{'mqtts' if self.tls else 'mqtt'}://{self.address}"
