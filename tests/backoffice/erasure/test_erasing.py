import io
import json
from uuid import UUID

import pytest
from django.contrib.admin.models import CHANGE, LogEntry
from django.core.management import CommandError, call_command

from backoffice.erasure.customers import customer_by_email
from backoffice.erasure.erasing import erase_customer, plan_erasure
from idempotency.models import RequestKey
from payments.models import Attempt, Case, Event, History, Operation, Order, Payout, Seller
from payments.sentences import Sentence, quoted
from payments.services.actions.adjustments import adjust_balance
from payments.services.base.cases import open_case
from payments.services.base.history import note
from tests.backoffice.erasure.records import AWA, ORDER, dump, erase, hear, paid, traces
from tests.backoffice.staff import Staff, account, page_of
from tests.support.shop import PROVIDERS, at_once, expect
from tests.webhooks.steps import post_webhook
from webhooks.models import Endpoint, InboundDelivery, OutboundDelivery

MONEY = ["payments_posting", "payments_line", "payments_payment", "payments_balance"]
NOBODY = {"name": "", "email": "", "phone": ""}
SAID = Sentence("test.erasure", "The provider said %(text)s.")


@pytest.mark.parametrize("provider", PROVIDERS)
def test_no_table_keeps_the_details_and_nothing_brings_them_back(shop, provider):
    order = paid(shop, provider)
    before = dump()
    assert "cart-1" in erase()
    assert traces() == set()
    assert [dump()[table] for table in MONEY] == [before[table] for table in MONEY]
    assert shop.read(order) == order | {
        "customer": NOBODY,
        "description": "Pagne pour [erased], tél. [erased]",
        "return_url": "https://shop.example.com/done?email=[erased]&cart=1",
        "metadata": {
            **dict.fromkeys(["first_name", "tel"], "[erased]"),
            "raw": json.dumps(dict.fromkeys(AWA, "[erased]")),
            "size": 4,
        },
    }

    replay = shop.post("orders", ORDER, key="create-cart-1")
    assert (replay["Idempotent-Replayed"], expect(replay, 201)["customer"]) == ("true", NOBODY)
    assert expect(shop.post("orders", ORDER), 200)["id"] == order["id"]
    expect(shop.post("orders", ORDER | {"amount": 5}), 409, "reference_conflict")
    assert shop.checkout(order, provider, key="pay-1", customer=AWA)["Idempotent-Replayed"]
    expect(shop.refund(order), 202)
    shop.work()
    InboundDelivery.objects.all().delete()  # as the purge would, so that copies are stored anew
    for row in shop.sandbox.deliveries():
        expect(post_webhook(provider, row["body"]), 200)
    hear(shop)
    assert set(InboundDelivery.objects.values_list("body", flat=True)) == {'"[erased]"'}
    assert traces() == set()
    assert (shop.moved("charge"), shop.moved("refund")) == ([25_000], [25_000])
    assert shop.read(order)["status"] == "refunded"
    call_command("verify_books")

    settled = dump()
    assert "Nothing to erase" in erase()
    assert dump() == settled


def test_a_reason_that_the_books_keep_is_not_passed_over_in_silence(shop):
    order = paid(shop, "stripe")
    seller = Seller.objects.get(id=shop.seller("wave")["id"])
    reason = f"Goodwill for {AWA['email']}"
    adjust_balance(seller, reference="a", amount=5, currency="XOF", reason=reason, source="api")
    stays = "Reasons typed on adjustments, entries by finance and assignments stay"

    assert stays in Staff("administrator").read(page_of("order", order["id"], "erase_customer"))
    assert stays in erase()
    again = erase()
    assert (stays in again, "no record holds" in again) == (True, False)
    assert seller.adjustments.get().reason == reason


def test_what_staff_and_providers_wrote_is_erased_too(shop):
    order = paid(shop, "stripe")
    ours, said = {"order_id": order["id"]}, f"{AWA['name']} <{AWA['email']}>\n77 123 45 67"
    expect(shop.refund(order, reason=said.replace("\n", " ")), 202)
    shop.settle(rounds=1)
    note("staff.check", subject_id=order["id"], source="kofi", detail=said, **ours)
    note("call.start.refused", subject_id="x", source="x", detail=SAID(text=quoted(said)), **ours)
    open_case(Case.Kind.ATTENTION, order["id"], SAID(text=quoted(said)), **ours)
    open_case(Case.Kind.UNMATCHED, "stripe:1", AWA["email"].upper(), order_id=None)
    Case.objects.filter(**ours).update(resolution=said)
    Operation.objects.update(last_error=said)
    Attempt.objects.update(url="https://pay.example.com/1?prefilled=aissa.d%2Bshop%40example.com")
    RequestKey.objects.filter(key="pay-1").update(finisher_argument={"customer": AWA})
    endpoint = Endpoint.objects.create(id="we_1", merchant=shop.merchant, scopes=[])
    now = Order.objects.get().created_at
    OutboundDelivery.objects.create(
        event=Event.objects.first(), endpoint=endpoint, armed_at=now, due_at=now, last_error=said
    )
    LogEntry.objects.create(
        user=account("viewer"), action_flag=CHANGE, object_id=order["id"], change_message=said
    )
    # Ignored, so tied to no order, and with a name that was typed only at Stripe.
    for number, known in enumerate([{"metadata": {"order": order["id"]}}, {"email": AWA["email"]}]):
        data = {"object": {"name": "A. S. Diop", **known}}
        expect(post_webhook("stripe", {"id": f"evt_{number}", "type": "x.y", "data": data}), 200)
    assert len(traces()) == 11

    erase("--email", f" Aïssatou <mailto:{AWA['email'].upper()}>\u200b\n", "--yes")
    assert traces() == set()
    line = History.objects.get(subject_id="x")
    assert line.detail == "The provider said [erased] <[erased]>\n[erased]."


def test_the_webhooks_of_a_refund_that_was_sent_as_a_payout_are_erased_and_a_sellers_stay(shop):
    def announce(transfer, name):
        marker = str(UUID(transfer["id"][4:]))
        data = {"id": len(name), "transfer_code": f"TRF_{len(name)}", "reference": marker}
        data["recipient"] = {"name": name}
        expect(post_webhook("paystack", {"event": "transfer.success", "data": data}), 200)

    seller = shop.seller(payouts="automatic")
    order = paid(shop, "wave", splits=[{"seller": seller["id"], "amount": 1000}])
    terms = {"amount": 5000, "splits": [], "destination": {"mobile": AWA["phone"]}}
    refund = expect(shop.refund(order, **terms), 202)
    shop.settle(rounds=1)
    announce(refund, "A. S. Diop")
    announce({"id": Payout.objects.get().id}, f"Kofi {AWA['email']}")
    payouts = InboundDelivery.objects.filter(cue__subject="payout").order_by("id")
    payouts.update(order=order["id"])
    hers, sellers = payouts.values_list("body", flat=True)

    erase()
    announce(refund, "Madame Diop")
    assert "Diop" in hers
    assert list(payouts.values_list("body", flat=True)) == ['"[erased]"', sellers, '"[erased]"']


def test_other_people_keep_their_details(shop):
    seller = shop.seller(name=AWA["name"], destination={"mobile": AWA["phone"]})
    namesake = {
        "name": AWA["name"],
        "email": "m.aissa.d+shop@example.com",
        "phone": "+227 71234567",
    }
    other = paid(shop, reference="771234567", customer=namesake, metadata={}, return_url="")
    sister = shop.order(customer={"phone": AWA["phone"]}, metadata={"from": AWA["email"], "n": 1})
    hers = shop.order(customer=AWA, reference="Diop-1")
    before = dump()

    assert f"those orders:\n  {sister['reference']}" in erase()
    assert [shop.read(seller), shop.read(other)] == [seller, other]
    assert shop.read(sister) == sister | {"metadata": {"from": "[erased]", "n": 1}}
    assert shop.read(hers) == hers | {"customer": NOBODY}

    erase("--phone", AWA["phone"], "--yes")
    assert shop.read(sister)["customer"] == NOBODY
    assert [shop.read(seller), shop.read(other)] == [seller, other]
    for table in ("webhooks_inbounddelivery", "payments_operation", "payments_event"):
        assert dump()[table] == before[table]


def test_a_phone_is_taken_as_people_type_it(shop):
    typed = ["+234 803 123 4560", "0803 123 4561", "tel:00234-803-123-4562", "2348031234563"]
    for number, spelling in enumerate(typed):
        order = shop.order(currency="NGN", customer={"phone": f"0803123456{number}"})
        erase("--phone", spelling, "--yes")
        assert shop.read(order)["customer"] == NOBODY
    as_typed = shop.order(currency="EUR", customer={"phone": "77 123 45 67 (soir)"})
    erase("--phone", AWA["phone"], "--yes")
    assert shop.read(as_typed)["customer"] == NOBODY


def test_doubtful_input_and_no_consent_erase_nothing(shop, monkeypatch):
    for phone in ("+223 76 12 34 56", "+226 76 12 34 56"):
        shop.order(customer={"phone": phone})
    before = dump()
    for arguments, cause in [
        (["--phone", "76 12 34 56", "--yes"], r"\+223 or \+226"),
        (["--phone", "34", "--yes"], "--phone: Give one"),
        (["--email", "", "--yes"], "--email: Give one"),
        (["--email", "a@example.com, b@example.com", "--yes"], "--email: Give one"),
        (["--email", "payments@example.com", "--yes"], "FALLBACK"),
        (["--phone", "+22376123456"], "Nothing was erased"),
    ]:
        monkeypatch.setattr("sys.stdin", io.StringIO(""))
        with pytest.raises(CommandError, match=cause):
            erase(*arguments)
    assert dump() == before
    monkeypatch.setattr("sys.stdin", io.StringIO("yes\n"))
    assert "Erased." in erase("--phone", "+22376123456")


def test_work_in_flight_is_refused_with_its_cause(shop):
    def refused(cause):
        before = dump()
        with pytest.raises(CommandError, match=f"Order cart-1 .*{cause}"):
            erase()
        assert dump() == before

    order = shop.order(**ORDER, capture="manual")
    shop.sandbox.fault("drop", operation="start", times=None)
    expect(shop.checkout(order), 503)
    refused("not finished.*outcome is unknown")
    shop.sandbox.heal()
    shop.settle(rounds=2)
    url = shop.link(order)
    refused("can still be paid")
    shop.pay(url)
    refused("is authorised")
    expect(shop.post(f"orders/{order['id']}/capture"), 202)
    shop.settle(rounds=1)
    expect(shop.refund(order, amount=1000), 202)
    refused("pending refund")
    shop.settle(rounds=1)
    shop.sandbox.dispute(shop.sandbox.movements("stripe", "charge")[0]["id"])
    shop.deliver()
    refused("open dispute")


def test_an_open_order_takes_no_details_again(shop, settings):
    order = shop.order(**ORDER)
    erase()
    expect(shop.checkout(order, "paystack", customer=AWA), 200)
    settings.PAYONCE_FALLBACK_EMAIL = ""
    expect(shop.checkout(order, "flutterwave", customer=AWA), 409, "order_not_payable")
    assert traces() == set()


def test_an_erasure_that_fails_halfway_changes_nothing(shop, monkeypatch):
    paid(shop)
    before = dump()
    monkeypatch.setattr("backoffice.erasure.places.ERASED_BODY", None)  # which its column refuses
    with pytest.raises(Exception, match="not-null"):
        erase()
    assert dump() == before


def test_what_arrives_during_an_erasure_is_erased_too(shop):
    order = shop.order(**ORDER)
    shop.sandbox.pay(shop.link(order, "flutterwave"))
    shop.deliver()
    plan = plan_erasure(customer_by_email(AWA["email"]))
    hear_of = shop.sandbox.deliveries()[0]["body"]
    post_webhook("flutterwave", hear_of)
    at_once(
        *[lambda: erase_customer(plan, by="kofi")] * 2,
        *[lambda: expect(shop.post("orders", ORDER), 200)] * 3,
        *[
            lambda n=n: expect(post_webhook("flutterwave", {"n": n, "x": json.loads(hear_of)}), 200)
            for n in range(3)
        ],
    )
    assert traces() == set()
    assert History.objects.filter(what="staff.erase_customer").count() == 1


@pytest.mark.parametrize(
    ("language", "counts", "done", "audited"),
    [
        ("en", "Orders (2)", "details are erased", "Erased the customer's details"),
        ("fr", "Commandes (2)", "sont effacées", "A effacé les coordonnées du client"),
    ],
)
def test_an_administrator_erases_and_the_audit_keeps_no_details(
    shop, language, counts, done, audited
):
    administrator, order = Staff("administrator", language=language), paid(shop)
    address = page_of("order", order["id"], "erase_customer")
    early = administrator.open(address)
    shop.order(reference="cart-2", customer=AWA)
    assert done not in administrator.submit(early)

    page = administrator.read(address)
    assert "cart-1, cart-2" in page
    assert counts in page
    reason = "Request 118 of Mme Diop, aissa.d+shop@example.com, 77 123 45 67"
    assert done in administrator.act(address, reason=reason)
    assert traces() == set()
    audit = administrator.read("/admin/audit/")
    assert audited in audit
    assert "Request 118 of Mme [erased], [erased], [erased]" in audit
    webhook = InboundDelivery.objects.first()
    assert "[erased]" in administrator.read(page_of("inbounddelivery", webhook.pk))


def test_the_page_gives_the_cause_of_a_refusal_in_french(shop):
    administrator, order = Staff("administrator", language="fr"), shop.order(**ORDER)
    shop.link(order)
    page = administrator.act(page_of("order", order["id"], "erase_customer"))
    assert "Rien n’a été effacé. La commande cart-1 a un paiement en cours" in page
    assert not History.objects.filter(what="staff.erase_customer").exists()


def test_an_address_that_a_provider_refused_is_erased_with_the_one_that_replaced_it(shop):
    order = shop.order(customer={"email": "aissa.d@mistyped.example"})
    expect(shop.checkout(order, "paystack"), 409, "provider_refused")
    shop.pay(expect(shop.checkout(order, "paystack", customer=AWA), 200)["attempt"]["url"])
    erase()
    assert traces() == set()
