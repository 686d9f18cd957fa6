from payments.models import Attempt, Payment, Refund
from tests.backoffice.situations import CUSTOMER, stuck_key
from tests.backoffice.staff import page_of
from tests.support.shop import expect

FIND = "/admin/find/"


def test_whatever_the_customer_has_leads_to_their_order(shop, viewer):
    shop.paid_order("paystack", customer={"email": "other@example.com", "phone": "+221770000000"})
    order = shop.order(reference="CMD-1042", customer=CUSTOMER)
    shop.pay(expect(shop.checkout(order, key="Key-1"), 200)["attempt"]["url"])
    expect(shop.refund(order, reference="RET-7"), 202)
    shop.settle(1)
    attempt, payment = (model.objects.get(order=order["id"]) for model in (Attempt, Payment))

    for typed in [
        *("CMD-1042", "  cmd-1042\n", "#CMD-1042", "\u200eCMD-1042\u00a0", order["id"].upper()),
        *(" awa.diop@EXAMPLE.com ", "<Awa.Diop@example.com>"),
        *("+221771234567", "00221 77 123 45 67", "77.123.45.67", "221771234567", "077 123 45 67"),
        *(" Key-1 ", '"Key-1"', "“Key-1”"),
        *(attempt.provider_id, str(attempt.marker), payment.provider_id),
        *(Refund.objects.get().provider_id, order["pay_url"]),
    ]:
        landed = viewer.get(FIND, q=typed).request["PATH_INFO"]
        assert landed == page_of("order", order["id"]), typed
    assert "Refund · RET-7" in viewer.read(FIND, q="ret-7")


def test_several_orders_are_listed_newest_first(shop, viewer):
    for reference in ("FIRST", "SECOND"):
        shop.order(reference=reference, customer=CUSTOMER)
    page = viewer.read(FIND, q="77 123 45 67")
    assert page.index("SECOND") < page.index("FIRST")


def test_a_stuck_key_is_found_by_its_orders_reference_and_by_its_filter(shop, viewer):
    stuck_key(shop, reference="CMD-1")
    shop.checkout(shop.order(), key="finished")
    for query in ({"q": "CMD-1"}, {"show": "stuck"}):
        page = viewer.read("/admin/idempotency/requestkey/", **query)
        assert ("checkout-7f3a Stuck" in page, "finished" in page) == (True, False)


def test_odd_input_finds_nothing_and_breaks_nothing(shop, viewer):
    shop.order()
    for typed in ("a\0b", "%", "'; --", '"', "+", "@", "9" * 5000, "<script>alert(1)</script>"):
        response = viewer.get(FIND, q=typed)
        assert "Nothing matches" in response.text
        assert "<script>alert" not in response.text
    for model in ("order", "requestkey", "case"):
        for pk in ("nothing", "%00", "9" * 30):
            assert viewer.get(page_of(model, pk)).status_code == 404
            listed = page_of(model, "", "").rstrip("/")
            assert viewer.get(f"{listed}/?after={pk}&show={pk}&o=1&p=9").status_code == 200
