"""Pure judgements of addresses and URLs. Nothing here opens a socket or resolves a name."""

from contextlib import suppress
from ipaddress import IPv6Address, ip_address

import pytest
from hypothesis import given
from hypothesis import strategies as st

from webhooks.outbox.addresses import BadAddress, check_url, is_public

NOT_PUBLIC = [
    *("0.0.0.0", "127.0.0.1", "10.1.2.3", "172.16.0.1", "192.168.1.1", "169.254.1.1"),
    *("100.64.0.1", "192.0.0.100", "198.18.0.1", "224.0.0.1", "240.0.0.1", "255.255.255.255"),
    *("::", "::1", "fe80::1", "fe80::1%eth0", "fec0::1", "fd00::1", "ff0e::1", "2001:db8::1"),
    *("::ffff:127.0.0.1", "::127.0.0.1", "::ffff:0:10.0.0.1", "64:ff9b::10.0.0.1"),
    *("64:ff9b:1::1", "2002:7f00:1::", "2001::1"),
]


@pytest.mark.parametrize("address", NOT_PUBLIC)
def test_private_and_special_addresses_are_not_public(address):
    assert not is_public(ip_address(address))


@pytest.mark.parametrize("address", ["41.82.0.1", "172.32.0.1", "2c0f:f000::1"])
def test_ordinary_addresses_are_public(address):
    assert is_public(ip_address(address))


@given(st.ip_addresses(v=4), st.sampled_from(["::ffff:", "64:ff9b::"]))
def test_an_ipv4_address_is_judged_the_same_inside_ipv6(address, prefix):
    assert is_public(IPv6Address(f"{prefix}{address}")) == is_public(address)


@pytest.mark.parametrize(
    ("url", "cause"),
    [
        ("shop.example.com/hook", "whole URL"),
        ("ftp://shop.example.com", "whole URL"),
        ("https:///hook", "whole URL"),
        ("http://shop.example.com", "start with https://"),
        ("https://me:secret@shop.example.com", "user name"),
        ("https://shop.example.com/a hook", "space"),
        ("https://shop.example.com/\u200b", "invisible"),
        ("https://shop.example.com:99999", "port"),
        ("https://shop.example.com:port", "not a URL"),
        ("https://shop..example.com", "valid name"),
        ("https://xn--a.example.com", "not a URL"),
        *[
            (f"https://{host}/hook", "public")
            for host in (
                *("localhost", "LOCALHOST.", "shop.localhost", "db", "db.internal", "10.0.0.1"),
                *("127.1", "2130706433", "0x7f.0.0.1", "[::1]", "[::ffff:127.0.0.1]"),
            )
        ],
    ],
)
def test_a_plainly_wrong_url_is_refused_with_its_cause(url, cause):
    with pytest.raises(BadAddress, match=cause):
        check_url(url)


@pytest.mark.parametrize(
    ("url", "host"),
    [
        ("HTTPS://Shop.Example.com:8443/hook?a=1#top", b"shop.example.com"),
        ("https://marché.example.com/reçu", b"xn--march-fsa.example.com"),
        ("https://[2c0f:f000::1]/hook", b"2c0f:f000::1"),
    ],
)
def test_a_url_is_taken_as_people_write_it(url, host):
    assert check_url(url).raw_host == host


@given(st.text() | st.text("[]:@%.-/\\xn01é"))
def test_no_url_causes_any_other_error(text):
    with suppress(BadAddress):
        assert check_url(f"https://{text}").scheme == "https"
