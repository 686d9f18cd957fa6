import pytest

from sandbox.providers.client import SandboxError

LISTS = {"paystack": "/dispute", "flutterwave": "/chargebacks"}


def rows(fakes, provider, path, **query):
    return fakes.get(provider, path, **query).json()["data"]


def dispute_events(box):
    return [row["type"].rpartition(".")[2] for row in box.deliveries() if "dispute" in row["type"]]


@pytest.mark.parametrize(
    ("ending", "shown", "events", "refundable"),
    [
        ("inquiry", "warning_needs_response", [], True),
        ("open", "needs_response", ["updated", "funds_withdrawn"], False),
        ("won", "warning_closed", ["closed"], True),
        ("lost", "lost", ["closed", "funds_withdrawn"], False),
    ],
)
def test_an_inquiry_withdraws_nothing_until_it_becomes_a_chargeback(
    fakes, box, ending, shown, events, refundable
):
    charge = fakes.paid("stripe")
    box.dispute(charge["id"], "inquiry")
    box.dispute(charge["id"], ending)
    [dispute] = rows(fakes, "stripe", "/disputes")
    assert (dispute["status"], dispute["is_charge_refundable"]) == (shown, refundable)
    assert [row["status"] for row in box.books()["disputes"]] == [ending]
    assert dispute_events(box) == ["created", *events]
    assert fakes.refund(charge, 100).is_success == refundable


def test_only_a_new_stripe_dispute_can_be_an_inquiry(fakes, box):
    with pytest.raises(SandboxError, match="no inquiries"):
        box.dispute(fakes.paid("paystack")["id"], "inquiry")
    charge = fakes.paid("stripe")
    box.dispute(charge["id"])
    with pytest.raises(SandboxError, match="only begin"):
        box.dispute(charge["id"], "inquiry")


def test_disputes_are_listed_in_each_providers_unit(fakes, box):
    for provider in LISTS:
        box.dispute(fakes.paid(provider)["id"], amount=10_000)
    [paystack], [flutterwave] = (rows(fakes, *each) for each in LISTS.items())
    assert (paystack["refund_amount"], paystack["currency"]) == (1_000_000, "XOF")
    assert rows(fakes, "paystack", f"/dispute/{paystack['id']}") == paystack
    assert rows(fakes, "paystack", "/dispute", status="resolved") == []
    assert (flutterwave["amount"], flutterwave.get("currency")) == (10_000, None)


@pytest.mark.parametrize("status", ["open", "lost"])
@pytest.mark.parametrize("provider", LISTS)
def test_a_disputed_payment_can_be_refunded_too(fakes, box, provider, status):
    box.configure(lost_dispute_as_refund="named")
    charge = fakes.paid(provider)
    box.dispute(charge["id"], status)
    assert fakes.refund(charge, 25_000).is_success


def test_a_payment_reads_reversed_only_once_its_dispute_is_lost(fakes, box):
    lost, undecided = fakes.paid("paystack"), fakes.paid("paystack")
    box.dispute(lost["id"], "lost")
    box.dispute(undecided["id"])
    assert rows(fakes, "paystack", f"/transaction/{lost['id']}")["status"] == "reversed"
    [kept] = rows(fakes, "paystack", "/transaction", status="success")
    assert (str(kept["id"]), kept["status"]) == (undecided["id"], "success")


@pytest.mark.parametrize("way", ["named", "unnamed"])
def test_a_lost_dispute_listed_as_a_refund_is_no_movement(fakes, box, way):
    box.configure(lost_dispute_as_refund=way)
    charge = fakes.paid("paystack")
    box.dispute(charge["id"])
    dispute = box.dispute(charge["id"], "lost", 10_000)
    [refund] = rows(fakes, "paystack", "/refund")
    assert (refund["status"], refund["amount"]) == ("processed", 1_000_000)
    assert refund["dispute"] == (int(dispute["id"]) if way == "named" else None)
    assert box.movements(kind="refund") == box.objects(kind="refund") == []
    with pytest.raises(SandboxError, match="no refund"):
        box.settle(refund["id"], "failed")

    assert box.dispute(charge["id"], "open")["amount"] == 25_000
    assert [refund["status"] for refund in rows(fakes, "paystack", "/refund")] == ["failed"]


def test_an_unpaid_link_can_read_reversed(fakes, box):
    link = fakes.link("paystack")
    box.reverse_unpaid(link["url"])
    shown = rows(fakes, "paystack", f"/transaction/{link['id']}")
    assert (shown["status"], shown["paid_at"], shown["paidAt"]) == ("reversed", None, None)
    assert box.pay(link["url"]).status_code == 409
    assert box.movements() == []
    with pytest.raises(SandboxError, match="no unpaid"):
        box.reverse_unpaid(fakes.paid("paystack")["url"])
