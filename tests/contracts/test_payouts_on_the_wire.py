"""What each provider is sent of a destination and of a payout's text."""

import pytest

from payments.providers.outcomes import NO_FUNDS, Refused
from payments.providers.owners import seller_tag
from payments.providers.requests import SendPayout
from payonce_contracts.counter import new_key
from tests.contracts.choosing import only

TAG = seller_tag(f"sel_{'ab' * 16}")
TEXTS = {
    "stripe": ("description", 200),
    "paystack": ("reason", 100),
    "flutterwave": ("narration", 100),
    "wave": ("payment_reason", 40),
}
SENDER = {"sender": "A shop", "sender_country": "SN", "mobile_number": "221770000000"}


def bank(code, number, **more):
    return {"bank_code": code, "account_number": number, **more}


def stored(destination, currency):
    """As the released version queued it, unchecked by today's rules."""
    return SendPayout(
        key=new_key(), amount=25_000, currency=currency, name="Shop", destination=destination
    )


@only(*TEXTS)
def test_a_description_follows_the_tag_as_far_as_there_is_room(counter):
    field, longest = TEXTS[counter.name]
    for description, sent in [
        ("", TAG),
        ("Ventes\nd’août", f"{TAG} Ventes d’août"),
        (f"PayOnce {'0' * 12} {'é' * 300}", f"{TAG} PayOnce {'0' * 12} {'é' * 300}"[:longest]),
        ("🧺" * 300, f"{TAG} {'🧺' * ((longest - len(TAG) - 1) // 2)}"),
    ]:
        request = counter.paying_out(seller_tag=TAG, description=description)
        counter.accepted(request)
        assert counter.last_body("payout")[field] == sent.rstrip()
        [found] = counter.adapter.read_payouts(request.key)
        assert found.seller_prefix == f"sel_{'ab' * 6}"


@only("flutterwave")
@pytest.mark.parametrize(
    ("typed", "currency", "sent"),
    [
        (bank("MPS", "+254 712 345678", **SENDER), "KES", {"meta": SENDER}),
        (bank("orangemoney", "+221770000000"), "XOF", {"account_bank": "ORANGEMONEY"}),
        (bank("ORANGEMONEY", "+2250700000000"), "XOF", {"account_bank": "orangemoney"}),
        (bank("MTN", "+233 55 123 4987"), "GHS", {"account_number": "233551234987"}),
        (
            bank("GH280100", "0031625807099", branch_code="GH280103"),
            "GHS",
            {"destination_branch_code": "GH280103"},
        ),
    ],
)
def test_flutterwave_is_sent_a_whole_payout(counter, typed, currency, sent):
    counter.sandbox.configure(local_currency_only=True)
    counter.accepted(counter.paying_out(25_000, currency, typed, name="é" * 150))
    assert counter.last_body("payout").items() >= {**sent, "beneficiary_name": "é" * 100}.items()
    assert counter.moved("payout") == [(25_000, currency)]


@only("flutterwave")
def test_a_senegalese_wallet_stored_in_the_ivorian_spelling_is_paid(counter):
    request = stored(bank("orangemoney", "221770000000"), "XOF")
    assert counter.accepted(request).destination.items() <= request.destination.items()
    assert counter.last_body("payout")["account_bank"] == "ORANGEMONEY"


@only("flutterwave")
@pytest.mark.parametrize(
    ("destination", "currency", "words"),
    [
        (bank("MPS", "254712345678"), "KES", "meta.sender"),
        *((bank("044", "0690000040"), code, "meta.") for code in ("ZAR", "USD", "EUR", "GBP")),
        (bank("GH280100", "0031625807099"), "GHS", "destination_branch_code"),
        (bank("MTN", "0551234987"), "GHS", "country code"),
        (bank("WHATEVER", "0690000040"), "NGN", "bank code"),
        (bank("044", "X"), "NGN", "resolve"),
    ],
)
def test_flutterwave_refuses_what_is_not_whole(counter, destination, currency, words):
    outcome = counter.send(stored(destination, currency))
    assert isinstance(outcome, Refused)
    assert words in outcome.message
    assert counter.moved("payout") == []


@only("paystack")
@pytest.mark.parametrize(
    ("typed", "account_reference"),
    [
        (bank("68", "0123456789012", type="kepss"), None),
        (bank("MPTILL", "247247", type="mobile_money_business"), "000000000000"),
        (
            bank("MPPAYBILL", "247247", type="mobile_money_business", account_reference="Inv 7"),
            "Inv 7",
        ),
    ],
)
def test_paystack_pays_kenyan_banks_tills_and_paybills(counter, typed, account_reference):
    counter.sandbox.configure(local_currency_only=True)
    key = "00000000-0000-5000-8000-000000000000"
    counter.accepted(counter.paying_out(25_000, "KES", typed, key=key))
    assert counter.last_body("recipient") == {
        **{name: typed[name] for name in ("type", "bank_code", "account_number")},
        **{"name": "Boutique Thiès", "currency": "KES"},
    }
    assert counter.last_body("payout").get("account_reference") == account_reference
    assert counter.moved("payout") == [(25_000, "KES")]


@only("paystack")
def test_a_malformed_refund_id_is_absent_and_no_bad_key(counter):
    assert counter.adapter.read_refund("RFD 12") is None


@only("wave")
def test_an_error_inside_an_error_is_read_like_any_other(counter):
    counter.sandbox.configure(nested_errors=True, opening_float=0)
    outcome = counter.send(counter.paying_out())
    assert (outcome.code, outcome.message) == (NO_FUNDS, "Insufficient funds")
    assert counter.adapter.read_payment("cos-unknown") is None
