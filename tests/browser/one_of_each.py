"""One of each kind of record, in the states that offer each action, with names that are long."""

from datetime import date

from django.test import Client
from django.utils import timezone

from payments.models import CatchUp, MonthCheck, Recovery
from payments.services.actions.approvals import set_approval_limit
from payments.services.actions.pause import pause
from payments.services.actions.runs.schedules import set_schedule
from payments.services.actions.unmatched import assign
from payments.services.ledger import month_of, unmatched_amounts
from tests.backoffice import situations
from tests.backoffice.staff import Staff, account, page_of
from tests.payments.runs.steps import earn, refuse_payouts, run_now
from tests.payments.steps import charge
from tests.support.shop import expect

MONTH = date(2024, 6, 1)
ENTRIES = "/admin/payments/financeentry/"
REFERENCE = "CMD-2026-DAKAR-PLATEAU-000000000000001042"
CUSTOMER = situations.CUSTOMER | {"email": "mame.diarra.bousso.ndiaye@courrier.example.com"}


def fill(shop):
    finance = Staff("finance", "kofi")
    _customers(shop, finance)
    _sellers(shop, finance)
    _books(shop, finance)
    situations.stuck_key(shop)
    situations.parked_webhook(shop)
    operator = Staff("operator", "awa")
    terms = {"merchant": shop.merchant.pk, "amount": "12 500", "currency": "XOF"}
    operator.act("/admin/new-link/", description="Deux pagnes tissés", **terms)
    MonthCheck.objects.create(first_day=MONTH, ends_at=month_of(MONTH).end, read_at=timezone.now())
    locked = account("viewer", "moussa")
    for _ in range(5):
        Client().post("/admin/login/", {"username": locked.username, "password": "wrong"})


def hold_everything():
    """The pages of a pause and of a recovery, which hide some others."""
    pause("awa", "Le prestataire annonce une panne")
    times = dict.fromkeys(["records_end_at", "noticed_at", "lists_whole_at"], timezone.now())
    recovery = Recovery.objects.create(sign="went_back", is_restore=True, **times)
    CatchUp.objects.create(recovery=recovery, provider="wave")


def _customers(shop, finance):
    sandbox = shop.sandbox
    situations.unknown_refund(shop)
    situations.failed_delivery(shop)
    situations.paid_twice(shop, reference=REFERENCE, customer=CUSTOMER)
    finance.act(
        page_of("order", shop.order()["id"], "record_payment"), method="cash", holder="business"
    )
    shop.paid_order("paystack", 500_000, "NGN")
    sandbox.dispute(charge(shop))
    shop.deliver()
    for provider in ("flutterwave", "stripe"):
        expect(shop.refund(shop.paid_order(provider)), 202)
        shop.work()
        sandbox.settle(sandbox.movements(provider, "refund")[-1]["id"], "failed")
    shop.settle(1)


def _sellers(shop, finance):
    situations.failed_payout(shop)
    names = ("Coopérative des tisserandes de Saint-Louis", "Atelier Aïssatou")
    small, large = (shop.seller(name=name, payouts="scheduled") for name in names)
    earn(shop, (small, 5000), (large, 1_250_000), commission_bps=1000, customer=CUSTOMER)
    set_approval_limit("XOF", 9000, by="mariam", reason="Prudence")
    refuse_payouts(shop)
    run_now(shop)
    repay = page_of("payment", situations.payment_of(shop.paid_order("wave")), "repay")
    finance.act(repay, amount="10 000", to_mobile="+221771234567")
    finance.act(
        page_of("seller", small["id"], "adjust"), direction="more", amount="500", currency="XOF"
    )
    expect(shop.post(f"sellers/{small['id']}", {"destination": {"mobile": "+221770000009"}}), 200)
    terms = {"frequency": "weekly", "day": 1, "hour": 9, "minimum": 1000, "description": ""}
    set_schedule(shop.merchant, "XOF", source="kofi", **terms)
    shop.work()


def _books(shop, finance):
    for amount in (700, 900):
        shop.sandbox.stray_payment("paystack", amount, "XOF")
    shop.deliver()
    assign(dict([unmatched_amounts().popitem()]), "other_system", by="kofi", reason="La caisse")
    shop.sandbox.settlement("paystack", "XOF", 500)
    finance.act(f"{ENTRIES}read_balances/")
    today = timezone.now().date()
    finance.act(f"{ENTRIES}top_up/", provider="wave", amount="5000", currency="XOF", day=today)
