import pytest

from toolbooth.sources.http.addresses import is_forbidden

FORBIDDEN = """
    169.254.169.254 169.254.0.1 100.100.100.200 168.63.129.16 192.0.0.192 fe80::1 fe80::1%eth0 febf::1
    fd00:ec2::254 ::ffff:169.254.169.254 ::ffff:a9fe:a9fe ::169.254.169.254 64:ff9b::a9fe:a9fe 2002:a9fe::
"""
ALLOWED = "127.0.0.1 10.0.0.1 192.168.1.1 100.64.0.1 169.255.0.1 ::1 fd12::1 ::ffff:10.0.0.1 2001:db8::1"


@pytest.mark.parametrize("address", FORBIDDEN.split())
def test_link_local_and_metadata_addresses_are_forbidden_however_they_are_written(address):
    assert is_forbidden(address)


@pytest.mark.parametrize("address", ALLOWED.split())
def test_private_loopback_and_public_addresses_are_allowed(address):
    assert not is_forbidden(address)
