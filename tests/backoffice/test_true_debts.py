"""A refund's real limit and its cause, and who must do what about money that is owed back."""

from payments.models import Case
from tests.backoffice.languages import reader as reader
from tests.backoffice.situations import paid_twice, payment_of
from tests.backoffice.staff import page_of
from tests.payments.steps import charge, shared
from tests.support.shop import expect


def refund_page(order, role="kept"):
    return page_of("payment", payment_of(order, role), "refund")


def test_a_refused_refund_names_the_real_limit_and_its_cause(shop, reader):
    seller = shop.seller(name="Aïssatou")
    order = shop.paid_order(amount=30_000, splits=shared(seller))
    past_own_part = reader.words(
        "own part, of which 5 000 F CFA is left. To refund 6 000 F CFA, take at least 1 000 F CFA",
        "dont il reste 5 000 F CFA. Pour rembourser 6 000 F CFA, prenez au moins 1 000 F CFA",
    )
    assert past_own_part in reader.press(refund_page(order), amount="6 000")
    past_share = reader.words(
        "Only 25 000 F CFA is left of the share of Aïssatou",
        "Il ne reste que 25 000 F CFA de la part de Aïssatou",
    )
    assert past_share in reader.press(refund_page(order), amount="26000", **{seller["id"]: "26000"})
    problem = expect(shop.refund(order, amount=6000, splits=[]), 409, "amount_exceeds_refundable")
    assert problem["detail"] == "5000 is left of the merchant's own part. Name more in `splits`."

    shop.sandbox.dispute(charge(shop))
    shop.deliver()
    disputed = reader.words(
        "Nothing is left to refund. An open dispute holds 30 000 F CFA of the 30 000 F CFA paid.",
        "Il ne reste rien à rembourser. Sur le paiement de 30 000 F CFA, un litige ouvert bloque",
    )
    assert disputed in reader.read(refund_page(order))
    assert reader.press(refund_page(order), amount="1000").count(disputed) == 2

    whole_only = reader.words(
        "Wave refunds only a whole payment, which here is 25 000 F CFA. To send the customer",
        "Wave ne rembourse qu’un paiement entier, soit ici 25 000 F CFA. Pour envoyer 5 000",
    )
    assert whole_only in reader.press(refund_page(shop.paid_order("wave")), amount="5 000")
    assert shop.get("refunds").json()["results"] == []


def test_a_wrong_amount_says_who_must_do_what(shop, reader):
    order = shop.order()
    shop.pay(shop.link(order, "flutterwave"), amount=20_000)
    verdict = reader.whole_verdict(order)
    assert reader.words("Finance must refund 20 000", "finance doit rembourser 20 000") in verdict
    assert reader.words("the order's 25 000 F CFA only", "les 25 000 F CFA de la comm") in verdict
    case = reader.read(page_of("case", Case.objects.get().pk))
    assert reader.words("Finance must refund it", "La finance doit le rembourser") in case

    reader.press(refund_page(order, "mismatch"), amount="5 000", external="on")
    verdict = reader.whole_verdict(order)
    assert reader.words("15 000 F CFA of it has not gone", "reste 15 000 F CFA à rendre") in verdict
    reader.press(refund_page(order, "mismatch"), amount="15 000")
    assert reader.words("Finance must", "La finance doit") not in reader.whole_verdict(order)


def test_a_surplus_whose_refund_failed_says_that_none_went_back_and_who_must_act(shop, reader):
    shop.sandbox.configure(refunds="fail")
    order = paid_twice(shop)
    assert reader.words("Finance must", "La finance doit") not in reader.whole_verdict(order)
    shop.settle(2)
    verdict = reader.whole_verdict(order)
    assert reader.words("none of it has gone back", "rien n’en a été rendu au client") in verdict
    assert reader.words("Finance must refund 25 000", "finance doit rembourser 25 000") in verdict
    assert shop.moved("refund") == []
