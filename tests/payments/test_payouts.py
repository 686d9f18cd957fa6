import pytest

from payments.models import History
from tests.support.shop import DESTINATIONS, PROVIDERS, at_once, expect


def earn(shop, seller, amount=25_000, **fields):
    return shop.paid_order(splits=[{"seller": seller["id"], "amount": amount}], **fields)


def balance(shop, seller):
    seller = shop.read(seller)
    return seller["balances"].get("XOF", 0), seller["held"].get("XOF", 0)


def payouts(shop):
    return expect(shop.get("payouts"), 200)["results"][::-1]


def test_splits_are_gross_and_rounding_loses_no_unit(shop):
    one, two = shop.seller(), shop.seller()
    splits = [{"seller": one["reference"], "amount": 3333}, {"seller": two["id"], "amount": 6667}]
    order = shop.paid_order(amount=10_500, splits=splits, commission_bps=333)

    assert [(s["commission"], s["net"]) for s in order["splits"]] == [(110, 3223), (222, 6445)]
    assert shop.ledger() == {
        "provider:stripe": 10_500,
        f"seller:{one['id']}": -3223,
        f"seller:{two['id']}": -6445,
        "commission": -332,
        "sales": -500,
    }


def test_payouts_at_once_never_pass_the_balance(shop):
    seller = shop.seller()
    earn(shop, seller)
    answers = at_once(*[lambda: shop.payout(seller, 10_000)] * 6)
    assert sorted(answer.status_code for answer in answers) == [202] * 2 + [409] * 4
    shop.settle()
    assert (shop.moved("payout"), balance(shop, seller)) == ([10_000] * 2, (5000, 0))


def test_a_reference_names_one_payout(shop):
    seller, other = shop.seller(), shop.seller()
    earn(shop, seller)
    answers = at_once(*[lambda: shop.payout(seller, 25_000, reference="p")] * 4)
    assert sorted(answer.status_code for answer in answers) == [200, 200, 200, 202]
    expect(shop.payout(seller, 1000, reference="p"), 409, "reference_conflict")
    expect(shop.payout(other, 25_000, reference="p"), 409, "reference_conflict")
    shop.settle()
    assert shop.moved("payout") == [25_000]


def test_held_shares_are_paid_once_released(shop):
    one, two = (shop.seller(payouts="automatic") for _ in range(2))
    splits = [{"seller": one["id"], "amount": 9000}, {"seller": two["id"], "amount": 8000}]
    order = shop.order(splits=splits, hold=True)
    release = f"orders/{order['id']}/release"
    expect(shop.post(release), 409, "order_not_paid")
    shop.pay(shop.link(order))
    shop.settle()
    assert (balance(shop, one), shop.moved("payout")) == ((0, 9000), [])
    expect(shop.payout(one, 1000), 409, "insufficient_balance")

    at_once(*[lambda: expect(shop.post(release, {"seller": one["reference"]}), 200)] * 3)
    shop.settle()
    assert (shop.moved("payout"), balance(shop, two)) == ([9000], (0, 8000))
    expect(shop.post(release), 200)
    shop.settle()
    assert shop.moved("payout") == [9000, 8000]


def test_a_refund_takes_a_paid_out_share_from_later_earnings(shop):
    seller = shop.seller(payouts="automatic")
    order = earn(shop, seller, commission_bps=1000)
    shop.settle()
    splits = [{"seller": seller["id"], "amount": 10_000}]
    expect(shop.refund(order, amount=10_000, splits=splits), 202)
    assert balance(shop, seller) == (-9000, 0)

    earn(shop, seller, commission_bps=1000)
    shop.settle()
    assert (shop.moved("payout"), balance(shop, seller)) == ([22_500, 13_500], (0, 0))
    assert shop.read(order)["splits"][0]["refunded"] == 10_000
    assert shop.ledger() == {
        "provider:stripe": 40_000,
        "provider:wave": -36_000,
        "commission": -4000,
    }


def test_a_partial_refund_of_a_shared_order_must_say_whose_it_is(shop):
    seller, stranger = shop.seller(), shop.seller()
    order = earn(shop, seller, 20_000)

    def refund(amount, *parts):
        splits = [{"seller": who["id"], "amount": part} for who, part in parts]
        return shop.refund(order, amount=amount, splits=splits)

    expect(shop.refund(order, amount=1000), 400, "invalid_request")
    expect(shop.refund(order, splits=[{"seller": seller["id"], "amount": 1}]), 400)
    expect(refund(1000, (stranger, 1000)), 400, "invalid_request")
    expect(refund(1000, (seller, 2000)), 400, "invalid_request")
    expect(refund(21_000, (seller, 21_000)), 409, "amount_exceeds_refundable")
    expect(refund(6000), 409, "amount_exceeds_refundable")
    expect(refund(6000, (seller, 1000)), 202)
    assert balance(shop, seller) == (19_000, 0)


@pytest.mark.parametrize("provider", PROVIDERS)
def test_a_refused_payout_is_sent_again_only_by_its_one_retry(shop, provider):
    shop.sandbox.fault("refuse", provider, "payout")
    seller = shop.seller(provider, payouts="automatic")
    earn(shop, seller)
    shop.settle()
    (failed,) = payouts(shop)
    assert (failed["status"], bool(failed["failure_code"])) == ("failed", True)
    assert (balance(shop, seller), shop.cases()) == ((25_000, 0), ["failed_payout"])

    shop.settle()
    assert shop.moved("payout") == []
    answers = at_once(*[lambda: expect(shop.post(f"payouts/{failed['id']}/retry"), 202)] * 2)
    assert answers[0]["id"] == answers[1]["id"]
    shop.settle()
    assert (shop.moved("payout"), balance(shop, seller), shop.cases()) == ([25_000], (0, 0), [])
    expect(shop.post(f"payouts/{answers[0]['id']}/retry"), 409, "payout_not_failed")


@pytest.mark.parametrize("provider", ["stripe", "paystack"])
def test_a_reversal_restores_the_balance_once(shop, provider):
    shop.sandbox.configure(payouts="pending")
    seller = shop.seller(provider)
    earn(shop, seller)
    payout = expect(shop.payout(seller, 25_000), 202)
    shop.settle()
    at_provider = shop.sandbox.movements(kind="payout")[0]["id"]
    if provider == "paystack":
        assert shop.read(payout)["status"] == "pending"
        shop.sandbox.settle(at_provider, "succeeded")
        shop.settle()
    shop.sandbox.settle(at_provider, "reversed")
    assert all(shop.deliver(shop.sandbox.deliveries() * 2))

    assert shop.read(payout)["failure_code"] == "reversed"
    assert shop.events() == ["order.paid", "payout.succeeded", "payout.failed"]
    assert (balance(shop, seller), shop.cases()) == ((25_000, 0), ["late_failure"])
    assert shop.ledger() == {"provider:stripe": 25_000, f"seller:{seller['id']}": -25_000}


@pytest.mark.parametrize("provider", PROVIDERS)
def test_a_payout_reported_on_other_terms_is_a_case(shop, provider):
    seller = shop.seller(provider)
    earn(shop, seller)
    shop.sandbox.fault("mismatch", operation="payout", amount=24_000)
    payout = expect(shop.payout(seller, 25_000), 202)
    shop.settle()
    payout = shop.read(payout)
    assert (payout["status"], payout["needs_review"]) == ("pending", True)
    assert len(shop.sandbox.calls(operation="payout")) == 1


@pytest.mark.parametrize("provider", PROVIDERS)
def test_a_payout_keeps_the_destination_that_it_was_created_with(shop, provider):
    seller = shop.seller(provider)
    earn(shop, seller)
    expect(shop.payout(seller, 10_000), 202)
    moved = DESTINATIONS[provider](99)
    expect(shop.post(f"sellers/{seller['id']}", {"destination": moved}), 200)
    shop.settle()
    expect(shop.payout(seller, 10_000), 202)
    shop.settle(1, hours=24)

    sent = [movement["destination"] for movement in shop.sandbox.movements(kind="payout")]
    assert sent == [seller["destination"], moved]
    assert shop.events().count("seller.updated") == 1
    assert "api key" in History.objects.get(what="seller.updated").source


def test_a_paused_seller_is_paid_nothing_even_if_it_was_asked_for(shop):
    seller = shop.seller()
    earn(shop, seller)
    expect(shop.payout(seller, 10_000), 202)
    expect(shop.post(f"sellers/{seller['id']}", {"payouts": "paused"}), 200)
    expect(shop.payout(seller, 10_000), 409, "seller_paused")
    shop.settle()
    assert shop.moved("payout") == []

    expect(shop.post(f"sellers/{seller['id']}", {"payouts": "manual"}), 200)
    shop.work()
    assert shop.moved("payout") == [10_000]


def test_a_transfer_that_waits_for_an_otp_reaches_a_person(shop):
    shop.sandbox.configure(transfer_otp=True)
    earn(shop, shop.seller("paystack", payouts="automatic"))
    shop.settle()
    assert ([p["status"] for p in payouts(shop)], shop.cases()) == (["pending"], ["attention"])


def test_a_split_that_could_never_be_paid_out_is_refused(shop):
    splits = [{"seller": shop.seller("wave")["id"], "amount": 100}]
    body = {"reference": "o", "amount": 1999, "currency": "EUR", "splits": splits}
    expect(shop.post("orders", body), 409, "not_supported_by_provider")
    assert shop.get("orders").json()["results"] == []


@pytest.mark.parametrize("typed", ["+221 77 000 00 00", "00221770000000", " +221-77-000.00.00"])
def test_a_phone_number_is_taken_as_people_type_it(shop, typed):
    assert shop.seller(destination={"mobile": typed})["destination"] == {"mobile": "+221770000000"}


def test_a_phone_number_without_its_country_is_refused_with_the_cause(shop):
    body = {"reference": "s", "name": "Awa", "provider": "wave"}
    answer = shop.post("sellers", body | {"destination": {"mobile": "77 000 00 00"}})
    assert "country" in expect(answer, 400, "invalid_request")["detail"]


def test_orders_that_share_sellers_in_opposite_order_do_not_deadlock(shop):
    sellers = [shop.seller(payouts="automatic") for _ in range(3)]
    batches = []
    for turn in (1, -1, 1, -1):
        splits = [{"seller": seller["id"], "amount": 5000} for seller in sellers[::turn]]
        shop.sandbox.pay(shop.link(shop.order(splits=splits)))
        batches.append(shop.webhooks())
    at_once(*(lambda rows=rows: shop.deliver(rows) for rows in batches))
    shop.settle()
    assert shop.moved("payout") == [5000] * 12
