"""After a look-up, staff are told what it found and what it could not check."""

import pytest

from payments.models import Operation
from tests.backoffice.languages import reader as reader
from tests.backoffice.staff import page_of
from tests.payments.steps import charge
from tests.support.shop import expect

STALE = {"en": "nothing was done", "fr": "rien n’a été fait"}
UP_TO_DATE = {"en": "up to date", "fr": "à jour"}


def ask(staff, order):
    return staff.press(page_of("order", order["id"], "check"))


def unheard_refund(shop, provider, when="after"):
    """A refund whose reply was lost. No worker has looked for it since."""
    order = shop.paid_order(provider)
    expect(shop.refund(order), 202)
    shop.sandbox.fault("drop", provider, "refund", when=when)
    shop.work()
    shop.webhooks()
    return order, Operation.objects.get(kind="refund", status="unknown")


def refund_at_provider(shop):
    return shop.sandbox.movements(kind="refund")[-1]["id"]


def test_asking_reads_waves_statement_or_says_that_it_could_not(shop, reader):
    order = shop.paid_order("wave")
    shop.sandbox.dashboard_refund(charge(shop))
    shop.sandbox.fault("unavailable", "wave", "list", times=None)
    page = ask(reader, order)
    unchecked = reader.words(
        "The refunds at Wave were not checked",
        "remboursements chez Wave n’ont pas été vérifiés",
    )
    assert (unchecked in page, UP_TO_DATE[reader.language] in page) == (True, False)

    shop.sandbox.heal()
    assert UP_TO_DATE[reader.language] in ask(reader, order)
    assert reader.verdict(order) == reader.words(
        "Paid, then refunded in full", "Payée, puis remboursée en totalité"
    )
    assert shop.ledger() == {}


def test_a_list_that_the_account_may_not_read_is_not_called_up_to_date(shop, finance):
    order = shop.paid_order("flutterwave")
    shop.sandbox.configure(refund_list_unauthorized=True, dispute_list_unauthorized=True)
    page = finance.act(page_of("order", order["id"], "check"))
    for what in ("refunds", "disputes"):
        assert f"The {what} at Flutterwave were not checked" in page
    assert "up to date" not in page
    assert "no provider to ask" in finance.act(page_of("order", shop.order()["id"], "check"))


def test_asking_about_a_wave_refund_reads_the_statement_too(shop, finance):
    order, operation = unheard_refund(shop, "wave", when="before")
    assert "still unknown" in finance.act(page_of("operation", operation.id, "check"))
    identify = page_of("operation", operation.id, "identify")
    assert "show no such refund of this payment" in finance.act(identify, provider_id="T123")
    assert shop.read(order)["status"] == "paid"

    shop.sandbox.dashboard_refund(charge(shop))
    assert "up to date" in finance.act(page_of("refund", operation.refund_id, "check"))
    assert shop.read(order)["status"] == "refunded"


def test_a_wave_refund_whose_reply_was_lost_is_resolved_with_waves_reference(shop, reader):
    order, operation = unheard_refund(shop, "wave")
    identify = page_of("operation", operation.id, "identify")
    page = reader.press(identify, provider_id=refund_at_provider(shop))
    assert reader.words("at Wave did happen, and is booked", "chez Wave a bien eu lieu") in page
    shop.settle(1)
    assert (shop.read(order)["status"], shop.moved("refund")) == ("refunded", [25_000])
    assert (shop.ledger(), shop.cases()) == ({}, [])


def test_a_reference_that_is_not_the_wave_refunds_is_not_taken_for_it(shop, reader):
    _, operation = unheard_refund(shop, "wave")
    page = reader.press(page_of("operation", operation.id, "identify"), provider_id="T_WRONG")
    assert reader.words("did happen", "a bien eu lieu") not in page
    assert reader.words("under another reference", "sous une autre référence") in page
    assert refund_at_provider(shop) in page
    operation.refresh_from_db()
    assert operation.status == "unknown"


def test_the_verdict_says_that_wave_cannot_show_a_payment_in_progress(shop, reader):
    order = shop.order()
    shop.sandbox.pay(shop.link(order, "wave"), "processing")
    page = ask(reader, order)
    assert reader.words("Wave cannot show a payment in", "Wave ne peut pas montrer un paie") in page
    assert reader.words("safe to pay again", "sans risque") not in page


def test_never_happened_says_that_it_did_when_the_look_up_finds_it(shop, reader):
    order, operation = unheard_refund(shop, "paystack")
    shop.pass_time(minutes=31)
    page = reader.press(page_of("operation", operation.id, "never_happened"))
    assert reader.words("at Paystack did happen", "chez Paystack a bien eu lieu") in page
    assert STALE[reader.language] not in page
    assert (shop.read(order)["status"], shop.ledger()) == ("refunded", {})


def test_it_happened_says_that_the_customer_is_still_owed_a_refund_that_failed(shop, reader):
    shop.sandbox.configure(refunds="fail")
    order, operation = unheard_refund(shop, "paystack")
    identify = page_of("operation", operation.id, "identify")
    page = reader.press(identify, provider_id=refund_at_provider(shop))
    assert reader.words("customer is still owed it. Finance", "dû au client. La finance") in page
    assert reader.words("booked", "comptabilisé") not in page
    assert shop.read(order)["amount_refunded"] == 0


@pytest.mark.parametrize(
    ("fate", "news"),
    [("pending", "which has not finished it"), ("fail", "The customer is still owed it")],
)
def test_never_happened_tells_of_a_refund_that_is_found_unpaid(shop, finance, fate, news):
    shop.sandbox.configure(refunds=fate)
    _, operation = unheard_refund(shop, "paystack")
    page = finance.act(page_of("operation", operation.id, "never_happened"))
    assert (news in page, STALE["en"] in page) == (True, False)


def test_declaring_a_failure_final_says_so_when_the_refund_has_revived(shop, finance):
    order = shop.paid_order("flutterwave")
    refund = expect(shop.refund(order), 202)
    shop.settle(1)

    shop.sandbox.settle(refund_at_provider(shop), "failed")
    finance.act(page_of("refund", refund["id"], "check"))
    shop.sandbox.settle(refund_at_provider(shop), "succeeded")
    page = finance.act(page_of("refund", refund["id"], "failure_final"))
    assert ("did happen" in page, STALE["en"] in page) == (True, False)
