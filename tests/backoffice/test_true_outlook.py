"""Resuming, retrying and refunding say what leaves, what waits and why."""

import io

from django.core.management import call_command

from payments import sentences
from payments.sentences import Sentence
from payments.services.actions import outlook
from payments.services.actions.pause import pause
from payments.services.dispatch import policy
from tests.backoffice.languages import reader as reader
from tests.backoffice.situations import failed_payout, payment_of
from tests.backoffice.staff import page_of, text_of
from tests.payments.steps import shared
from tests.support.shop import expect

RESUME = "/admin/payments/operation/resume/"


def resume():
    call_command("resume", stdout=(output := io.StringIO()))
    return " ".join(output.getvalue().split())


def held_by_a_pause(shop):
    """A refund; two payouts, of which the balance now covers one; and a paused seller's payout."""
    short, paused = shop.seller(), shop.seller()
    order = shop.paid_order(splits=[*shared(short, 20_000), *shared(paused, 3000)])
    pause("awa")
    for seller, amount in ((short, 10_000), (short, 10_000), (paused, 3000)):
        expect(shop.payout(seller, amount), 202)
    expect(shop.post(f"sellers/{paused['id']}", {"payouts": "paused"}), 200)
    expect(shop.refund(order, amount=5000, splits=shared(short, 5000)), 202)


def test_resume_shows_what_leaves_and_what_waits_before_and_after(shop, reader):
    held_by_a_pause(shop)
    english = [
        "To be sent now: 2 (15 000 F CFA).",
        "Still waiting, because the amount may be more than is still owed: 1 (10 000 F CFA).",
        "Still waiting, because the seller's payouts are paused: 1 (3 000 F CFA).",
    ]
    french = [
        "À envoyer maintenant : 2 (15 000 F CFA).",
        "Toujours en attente, car le montant dépasse peut-être ce qui reste dû : 1 (10 000 F CFA).",
        "Toujours en attente, car les versements du vendeur sont suspendus : 1 (3 000 F CFA).",
    ]
    for page in (reader.read(RESUME), reader.press(RESUME)):
        assert " ".join(reader.words(english, french)) in page
    shop.settle(1)
    assert (shop.moved("refund"), shop.moved("payout")) == ([5000], [10_000])


def test_the_command_says_the_same_and_a_new_rule_needs_only_its_sentence(shop, monkeypatch):
    def needs_a_witness(question):
        return policy.Wait("witness") if question.refund else None

    monkeypatch.setattr(policy, "RULES", [*policy.RULES, needs_a_witness])
    monkeypatch.setattr(sentences, "_DECLARED", dict(sentences._DECLARED))
    Sentence("waiting.witness", "nobody has witnessed it")
    assert "No refund or payout is waiting." in resume()
    held_by_a_pause(shop)
    output = resume()
    assert "To be sent now: 1 (10 000 F CFA)." in output
    assert "Still waiting, because nobody has witnessed it: 1 (5 000 F CFA)." in output

    monkeypatch.setattr(outlook, "MOST_DECIDED", 1)
    output = resume()
    assert "each decided in its turn: 3 (18 000 F CFA)." in output


def test_a_retried_payout_that_is_held_is_not_called_under_way(shop, reader):
    payout = failed_payout(shop)
    pause("awa")
    retry = page_of("payout", payout.id, "retry_payout")
    assert reader.words("nothing is sent until", "rien n’est envoyé avant") in reader.read(retry)
    page = reader.press(retry)
    held = reader.words(
        "22 500 F CFA at Wave is accepted, but is not sent yet, because outgoing money is paused.",
        "22 500 F CFA chez Wave est accepté, mais n’est pas encore envoyé, car les sorties",
    )
    assert held in page
    assert reader.words("under way", "est en cours") not in page
    shop.settle(1)
    assert shop.moved("payout") == []


def test_a_retry_that_will_be_dropped_says_why(shop, finance):
    order = shop.paid_order()
    shop.sandbox.fault("refuse", "stripe", "refund")
    failed = expect(shop.refund(order, amount=5000), 202)
    shop.work()
    expect(shop.refund(order, amount=5000), 202)
    page = finance.act(page_of("refund", failed["id"], "retry_refund"))
    assert "will not be sent, because another refund or payout may be the same money" in page
    shop.settle(1)
    assert shop.moved("refund") == [5000]


def test_a_refund_that_is_held_is_not_called_under_way(shop, finance):
    order = shop.paid_order()
    pause("awa")
    page = finance.act(page_of("payment", payment_of(order), "refund"), amount="5000")
    assert ("because outgoing money is paused" in page, "under way" in page) == (True, False)
    assert finance.verdict(order) == "Paid, with a refund that is not sent yet"


def test_no_page_says_that_a_seller_is_paid_at_once_without_naming_a_pause(shop, finance):
    seller = shop.seller(payouts="automatic")
    shop.sandbox.stray_payment("stripe", 1_000, "XOF")
    shop.deliver()
    (row,) = finance.get("/admin/unmatched/").context["tokens"]
    finance.act("/admin/payments/operation/pause/")

    adjusting = finance.get(page_of("seller", seller["id"], "adjust"))
    assigning = finance.client.post("/admin/unmatched/", {"row": row, "owner": "seller"})
    for page in map(text_of, (adjusting, assigning)):
        assert "is sent at once" in page
        assert "Outgoing money is paused, so nothing is sent" in page


def test_ending_a_sellers_pause_says_what_it_would_pay_out(shop, finance):
    seller = shop.seller()
    address = page_of("seller", seller["id"], "set_payouts")
    shop.paid_order(splits=shared(seller, 7_000))
    finance.act(address, payouts="paused")
    assert "So far" not in finance.read(address)

    shop.paid_order(splits=shared(seller, 20_000))
    assert "is paid out without a request. So far, that is 20 000 F CFA." in finance.read(address)
    finance.act(address, payouts="automatic")
    shop.settle(2)
    assert shop.moved("payout") == [20_000]
