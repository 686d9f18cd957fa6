"""After a day of troubles, no page has an English sentence or a raw code for a French reader."""

import re

import pytest
from babel.messages.pofile import read_po

from payments import sentences
from payments.models import Case, History, Operation, Payment, Payout, Refund
from payments.reasons import Failure
from payments.services.actions.pause import pause
from payments.services.actions.resolutions import withdraw_unsent
from payments.tasks import reconcile as nightly_run
from tests.backoffice import rows, situations
from tests.backoffice.restores import backup as backup
from tests.backoffice.restores import forget_a_payout, lose_the_refund_list
from tests.backoffice.staff import Staff, page_of, text_of
from tests.backoffice.test_french import translations
from tests.payments.runs.steps import run_now, sellers_owed
from tests.payments.steps import charge, shared
from tests.support.shop import PROVIDERS, expect

# The pages whose words come from the services.
PAGES = r"/admin/payments/(?:order|payment|refund|payout|operation|case|recovery)/"
RAW_CODES = [
    *(code for code in (*Failure, *Case.Kind.values) if "_" in code),
    *(f"(?:at|chez) {name}" for name in PROVIDERS),
    *("command line", "look-up", "replayed", "superseded", "withdrawn", "balance", "automatic"),
    *("api key", "approval limits"),
]


def english_phrases():
    """Every run of three words or more in our English, unless its French has it too."""
    english = {text: french for (_, text), french in translations(read_po, "django.po").items()}
    english |= {each.plain: "" for each in sentences._DECLARED.values()}
    return {
        phrase.strip()
        for text, french in english.items()
        if isinstance(text, str)
        for phrase in re.split(r"%\(\w+\)s|[.:,()]", text)
        if len(phrase.split()) >= 3 and phrase.strip() not in french
    }


def faults_on_pages(staff, pages=PAGES):
    phrases, faults, waiting, seen = english_phrases(), set(), ["/admin/"], set()
    while waiting:
        seen.add(address := waiting.pop())
        response = staff.get(address)
        assert response.status_code == 200, address
        waiting += set(re.findall(rf'href="({pages}[^"?]*)"', response.text)) - {*seen, *waiting}
        # A provider's own words are quoted, and a stored request is shown as it was sent.
        response.text = re.sub(r"<pre>.*?</pre>|«.*?»", "", response.text, flags=re.S)
        text = text_of(response)
        faults |= {(address, phrase) for phrase in phrases if phrase in text}
        faults |= {(address, code) for code in RAW_CODES if re.search(rf" {code}\b", text)}
    return faults, seen


def play_troubles(shop):
    sandbox = shop.sandbox
    payout = situations.failed_payout(shop)
    expect(shop.post(f"sellers/{payout.seller_id}", {"payouts": "manual"}), 200)
    expect(shop.post(f"payouts/{payout.id}/retry"), 202)
    situations.unknown_refund(shop)
    situations.paid_twice(shop)
    shop.pay(shop.link(shop.order(), "flutterwave"), amount=20_000)
    shop.pay(shop.link(shop.order(), "stripe"), "declined")
    for result in ("open", "won"):
        shop.paid_order("paystack", 500_000, "NGN")
        sandbox.dispute(charge(shop))
        shop.deliver()
        if result == "won":
            sandbox.dispute(charge(shop), result)
    shop.paid_order(splits=shared(shop.seller(), 20_000))
    sandbox.dashboard_refund(charge(shop), 1000)
    sandbox.stray_payment("paystack", 700, "XOF")
    sandbox.dashboard_payout("wave", 900, "XOF")
    shop.settle(1)

    expect(shop.refund(shop.paid_order("flutterwave")), 202)
    shop.work()
    sandbox.settle(sandbox.movements("flutterwave", "refund")[-1]["id"], "failed")
    sandbox.configure(refund_list_unauthorized=True)
    shop.settle(1)
    nightly_run()
    pause("awa")
    withdrawn, _ = (expect(shop.refund(shop.paid_order()), 202) for _ in range(2))
    withdraw_unsent(Operation.objects.get(refund=withdrawn["id"]), by="kofi", reason="Erreur")


@pytest.mark.slow
def test_a_day_of_troubles_reads_in_french(shop):
    play_troubles(shop)
    kinds = set(Case.objects.values_list("kind", flat=True))
    assert kinds >= {"unknown_outcome", "surplus", "wrong_amount", "unmatched", "late_failure"}
    assert kinds >= {"failed_payout", "dispute", "difference"}

    faults, seen = faults_on_pages(Staff("finance", language="fr"))
    assert sorted(faults) == []
    for model in (Case, Payment, Refund, Payout):
        assert {page_of(model._meta.model_name, row.pk) for row in model.objects.all()} <= seen


@pytest.mark.slow
def test_a_recovery_reads_in_french(shop, backup):
    finance = Staff("finance", language="fr")
    forget_a_payout(shop, backup)
    lose_the_refund_list(shop)
    faults, seen = faults_on_pages(finance)
    assert sorted(faults) == []
    assert any("end_recovery" in address for address in seen)


@pytest.mark.slow
def test_sellers_runs_and_the_audit_read_in_french(shop):
    boss = Staff("administrator", "mariam", "fr")
    limit = "/admin/payments/approvallimit/set_approval_limit/"
    boss.act(limit, currency="XOF", amount="9000", reason="Prudence")
    first, _ = sellers_owed(shop, 5000, 25_000)
    run_now(shop)
    expect(shop.post(f"sellers/{first['id']}", {"destination": {"mobile": "+221770000009"}}), 200)
    pages = r"/admin/(?:audit|payments/(?:seller|payoutrun|destinationchange|approvallimit))/"
    faults, seen = faults_on_pages(boss, pages)
    assert sorted(faults) == []
    assert {"/admin/audit/", page_of("seller", first["id"])} <= seen


def test_an_api_key_and_the_command_line_are_named_in_french(db):
    staff, key = Staff("administrator", language="fr"), "api key …abcd"
    run = rows.run("R-1", asked_by=key)
    for what in ("endpoint.created", "staff.revoke_api_key"):
        History.objects.create(what=what, subject_id=run.id, source=key)
    assert staff.read(page_of("payoutrun", run.id)).count("clé d’API …abcd") == 3
    pause("command line")
    page = staff.read("/admin/payments/operation/pause/")
    assert ("par ligne de commande" in page, "command line" in page) == (True, False)


def test_a_timeline_is_in_french_and_still_shows_the_english_that_was_stored(shop):
    order = shop.paid_order("paystack", 500_000, "NGN")
    old = "NGN1.00 at paystack (4099)"
    line = {"what": "payment.succeeded", "subject_id": "pay_1", "source": "poll", "detail": old}
    History.objects.create(order_id=order["id"], **line)
    page = Staff("viewer", language="fr").read(page_of("order", order["id"]))
    assert "Argent reçu 5 000,00 NGN chez Paystack" in page
    assert f"Argent reçu {old}" in page


def test_a_sellers_changes_are_in_words(shop):
    seller = shop.seller()
    expect(shop.post(f"sellers/{seller['id']}", {"payouts": "paused"}), 200)
    page = Staff("viewer", language="fr").read(page_of("seller", seller["id"]))
    assert "Versements : Sur demande → Suspendus" in page
