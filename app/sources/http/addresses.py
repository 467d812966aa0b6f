"""Which addresses may be connected to. Private and loopback ones may: internal APIs are the point."""

import socket
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network

from ...errors import ToolboothError

_FORBIDDEN = [
    ip_network(network)
    for network in (
        "169.254.0.0/16",  # Link-local, where most clouds keep their metadata service.
        "fe80::/10",
        "100.100.100.200",  # Alibaba
        "168.63.129.16",  # Azure
        "192.0.0.192",  # Oracle
        "fd00:c1::a9fe:a9fe",
        "fd00:ec2::/32",  # Amazon
        "fd20:ce::254",  # Google
        "fd00:a9fe:a9fe::1",  # Linode
        "fd00:42::42",  # Scaleway
    )
]
# Mapped, compatible, translated and NAT64 addresses all end in an IPv4 address.
_CARRY_IPV4 = [ip_network(each) for each in ("::ffff:0:0/96", "::/96", "::ffff:0:0:0/96", "64:ff9b::/32")]


def is_forbidden(address: str) -> bool:
    """Whether a numeric address is link-local, or a cloud's metadata service."""
    ip = ip_address(address)
    if isinstance(ip, IPv6Address):
        carries = any(ip in network for network in _CARRY_IPV4)
        ip = IPv4Address(ip.packed[-4:]) if carries else ip.sixtofour or ip
    return any(ip in network for network in _FORBIDDEN)


def resolve(host: str, port: int) -> list[str]:
    """The host's numeric addresses. Connect to these, since the name may resolve otherwise next time."""
    addresses = [str(found[4][0]) for found in socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)]
    if any(map(is_forbidden, addresses)):
        raise ToolboothError(
            f"{host} is a link-local or cloud metadata address, which is never contacted.", "upstream_error"
        )
    return addresses
