"""The fake Stripe, mostly through the real SDK."""

import time
from concurrent.futures import ThreadPoolExecutor

import pytest
import stripe

from .harness import ENV

DAY = 86_400


@pytest.fixture
def api(fakes, monkeypatch):
    monkeypatch.setattr(stripe, "enable_telemetry", False)
    http = stripe.HTTPXClient(allow_sync_methods=True)
    addresses = {"api": f"{fakes.url}/stripe"}
    key = ENV["STRIPE_SECRET_KEY"]
    yield stripe.StripeClient(key, base_addresses=addresses, http_client=http).v1
    http.close()


def authorized(api, box):
    terms = {"amount": 1999, "currency": "eur", "capture_method": "manual"}
    intent = api.payment_intents.create(terms)
    box.pay(intent.client_secret)
    return intent.id


def test_a_replay_is_the_first_reply_however_stale(fakes, box):
    first = fakes.start("stripe", "key")
    box.pay(first.json()["url"])
    replay = fakes.start("stripe", "key")
    assert replay.content == first.content
    assert replay.headers["Idempotent-Replayed"] == "true"
    assert len(box.links()) == 1


def test_a_key_takes_no_other_parameters(fakes):
    fakes.payout("stripe", "key")
    assert fakes.payout("stripe", "key", 1).json()["error"]["type"] == "idempotency_error"


def test_a_running_key_gets_409(fakes, box):
    box.fault("hold")
    with ThreadPoolExecutor() as pool:
        first = pool.submit(fakes.payout, "stripe", "key")
        box.wait_held()
        second = fakes.payout("stripe", "key")
        box.release()
    assert (second.status_code, second.json()["error"]["code"]) == (409, "idempotency_key_in_use")
    assert fakes.payout("stripe", "key").json() == first.result().json()


@pytest.mark.parametrize(
    ("kind", "statuses"),
    [("error", [500, 500]), ("refuse", [400, 400]), ("rate_limit", [429, 200])],
)
def test_a_key_keeps_failures_but_not_throttling(fakes, box, kind, statuses):
    box.fault(kind)
    assert [fakes.payout("stripe", "key").status_code for _ in range(2)] == statuses


@pytest.mark.parametrize("bad", [{"colour": "red"}, {"expand[]": "colour"}])
def test_a_bad_parameter_makes_nothing_and_spares_the_key(fakes, box, bad):
    assert fakes.start("stripe", "key", **bad).status_code == 400
    assert box.links() == []
    assert fakes.start("stripe", "key").status_code == 200


def test_a_forgotten_key_pays_again(fakes, box):
    counts = []
    for age in (lambda: None, lambda: box.advance(DAY - 3600), lambda: box.advance(3601)):
        age()
        fakes.payout("stripe", "key")
        counts.append(len(box.movements()))
    box.forget_keys()
    fakes.payout("stripe", "key")
    assert [*counts, len(box.movements())] == [1, 1, 2, 3]


def test_a_session_gets_its_intent_and_fee_when_paid(fakes, api, box):
    box.configure(fee_bps=200)
    link = fakes.link("stripe", **{"metadata[operation]": "1"})
    assert api.checkout.sessions.retrieve(link["id"]).payment_intent is None
    box.pay(link["url"])
    expand = {"expand": ["payment_intent.latest_charge.balance_transaction"]}
    intent = api.checkout.sessions.retrieve(link["id"], expand).payment_intent
    assert intent.metadata.to_dict() == {}
    assert (intent.amount_received, intent.latest_charge.balance_transaction.fee) == (25000, 500)
    (listed,) = api.payment_intents.list({"expand": ["data.latest_charge.balance_transaction"]})
    assert listed.latest_charge.balance_transaction.net == 24500
    with pytest.raises(stripe.InvalidRequestError, match="complete"):
        api.checkout.sessions.expire(link["id"])


def test_a_session_can_be_complete_but_unpaid(fakes, api, box):
    link = fakes.link("stripe")
    box.pay(link["url"], "processing")
    session = api.checkout.sessions.retrieve(link["id"])
    assert (session.status, session.payment_status) == ("complete", "unpaid")
    box.pay(link["url"], "declined")
    assert box.pay(link["url"]).status_code == 409
    assert box.deliveries(type="checkout.session.async_payment_failed")


def test_a_session_expires_after_a_day(fakes, api, box):
    link = fakes.link("stripe")
    box.advance(DAY)
    assert api.checkout.sessions.retrieve(link["id"]).status == "expired"
    assert box.pay(link["url"]).status_code == 409


def test_a_declined_intent_can_be_confirmed_again(api):
    id = api.payment_intents.create({"amount": 1999, "currency": "eur"}).id
    with pytest.raises(stripe.CardError):
        api.payment_intents.confirm(id, {"payment_method": "pm_card_chargeDeclined"})
    assert api.payment_intents.confirm(id, {"payment_method": "pm_card_visa"}).status == "succeeded"


def test_only_what_is_captured_is_in_the_books(api, box):
    id = authorized(api, box)
    assert box.movements() == []
    intent = api.payment_intents.capture(id, {"amount_to_capture": 1000})
    assert (intent.amount, intent.amount_received) == (1999, 1000)
    assert [row["amount"] for row in box.movements()] == [1000]


def test_an_authorisation_lapses_after_a_week(api, box):
    id = authorized(api, box)
    box.advance(7 * DAY)
    assert api.payment_intents.retrieve(id).cancellation_reason == "automatic"
    with pytest.raises(stripe.InvalidRequestError, match="canceled"):
        api.payment_intents.capture(id)


def test_a_disputed_charge_is_refundable_only_once_won(fakes, api, box):
    charge = fakes.paid("stripe")
    box.dispute(charge["intent"])
    assert [dispute.status for dispute in api.disputes.list()] == ["needs_response"]
    assert fakes.refund(charge, 100, "a").json()["error"]["code"] == "charge_disputed"
    box.dispute(charge["id"], "won")
    assert fakes.refund(charge, 100, "b").json()["status"] == "succeeded"
    assert [dispute["status"] for dispute in box.books()["disputes"]] == ["won"]


def test_lists_page_newest_first_and_can_lag(fakes, api, box):
    def listed():
        window = {"gte": int(time.time()) - 600, "lte": int(time.time())}
        return [row.id for row in api.transfers.list({"created": window}).auto_paging_iter()]

    box.configure(page_size=2)
    ids = [fakes.payout("stripe", f"key{n}").json()["id"] for n in range(5)]
    box.configure(list_lag_seconds=600)
    late = fakes.payout("stripe", "late").json()["id"]
    assert listed() == ids[::-1]
    box.advance(600)
    assert listed() == [late, *ids[::-1]]


@pytest.mark.parametrize(("currency", "sent", "booked"), [("mga", 500, 50000), ("isk", 500, 5)])
def test_stripes_decimals_are_not_always_isos(api, box, currency, sent, booked):
    box.pay(api.payment_intents.create({"amount": sent, "currency": currency}).id)
    assert [row["amount"] for row in box.movements()] == [booked]


@pytest.mark.parametrize(
    ("terms", "words"),
    [
        ({"amount": 15_001}, "must not exceed"),
        ({"currency": "eur"}, "must be the same"),
        ({"transfer_group": "ours"}, "already has one set"),
        ({"source_transaction": "pi_1"}, "No such charge"),
    ],
)
def test_a_transfer_keeps_to_the_terms_of_its_source(fakes, box, terms, words):
    box.configure(opening_float=0)
    charge = fakes.paid("stripe")
    fakes.refund(charge, 4000)
    body = {"amount": 6000, "currency": "xof", "destination": "acct_1"}
    body["source_transaction"] = charge["id"]
    first = fakes.post("stripe", "/transfers", body).json()
    assert first["transfer_group"] == f"group_{charge['intent']}"
    assert words in fakes.post("stripe", "/transfers", body | terms).json()["error"]["message"]
    assert len(box.movements(kind="payout")) == 1
