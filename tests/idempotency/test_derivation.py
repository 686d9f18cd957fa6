import hashlib
import hmac
from uuid import UUID

import pytest
from django.http import HttpResponse
from hypothesis import given
from hypothesis import strategies as st

from idempotency.derivation import derive, derived_key
from tests.idempotency.calls import post

NAMESPACE = UUID("00112233-4455-6677-8899-aabbccddeeff")
PARTS = st.lists(st.text("si1:", max_size=3) | st.integers(0, 11), max_size=3)


def test_derivation_never_changes():
    by_hand = hmac.new(NAMESPACE.bytes, "s6:refunds4:R-éi1:2".encode(), hashlib.sha256).digest()
    assert derive(NAMESPACE, "refund", "R-é", 2) == UUID(bytes=by_hand[:16], version=4)
    assert str(derive(NAMESPACE, "refund", "R-é", 2)) == "5a44e5fb-b610-419c-85a0-b99df25a36bc"


@given(PARTS, PARTS)
def test_only_equal_parts_give_equal_keys(one, other):
    assert (derive(NAMESPACE, *one) == derive(NAMESPACE, *other)) == (one == other)
    assert derive(NAMESPACE, *one) != derive(UUID(int=0), *one)


@pytest.mark.parametrize("part", [None, 1.0, True, b"a"])
def test_part_with_no_single_spelling_is_refused(part):
    with pytest.raises(TypeError, match="strings and integers"):
        derive(NAMESPACE, part)


def test_requests_derived_key_outlives_a_rollback_and_is_shared_with_no_other(script):
    seen = []

    def view(request):
        seen.append(derived_key(request, request.headers.get("X-Purpose", "charge")))
        return HttpResponse(status=503)

    script.view = view
    post(), post()
    assert seen == ["4087d9c8-211c-4313-a62f-5dc5c5fe8bbc"] * 2
    post(key="other"), post(token="kofi"), post("/money"), post(headers={"X-Purpose": "email"})
    post(key=None), post(key=None)
    assert len(set(seen)) == 7
