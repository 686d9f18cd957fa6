"""Pages name what our ids and codes stand for."""

from backoffice.base.subjects import account_titles
from idempotency.models import RequestKey
from payments.models import Operation, Posting
from payments.services.base.references import RESERVED_PREFIX
from tests.backoffice import rows
from tests.backoffice.staff import Staff, page_of
from tests.payments.steps import shared


def test_a_caller_a_subject_and_an_account_are_shown_by_name(shop, finance):
    seller = shop.seller(name="Atelier <b>", reference="V-1")
    order = shop.paid_order(reference="CMD-1", splits=shared(seller))
    key = RequestKey.objects.filter(subject=order["id"]).first()
    assert "Caller Boutique" in finance.read(page_of("requestkey", key.pk))
    call = finance.read(page_of("operation", Operation.objects.get(kind="start").pk))
    assert "· CMD-1" in call.partition("Subject")[2]
    posting = finance.read(page_of("posting", Posting.objects.earliest("id").pk))
    for name in ("Subject Payment · pi_", "Providers · Stripe", "Sellers · Atelier <b> (V-1)"):
        assert name in posting


def test_an_account_is_named_from_either_spelling_and_a_number_is_kept(db):
    titles = account_titles(["provider:wave", "prestataire:wave", "trop_perçu", "4011"])
    assert list(titles.values()) == ["Providers · Wave", "Providers · Wave", "Surplus", "4011"]


def test_a_reference_of_ours_reads_as_its_origin_and_june_is_not_july(db):
    seller = rows.seller("V-1", "Atelier")
    rows.payout(seller, f"{RESERVED_PREFIX}share:1", at="2026-06-01T12:00Z")
    rows.payout(seller, "share:2", at="2026-07-01T12:00Z")
    staff = Staff("viewer", language="fr")
    assert rows.listed(staff.get(rows.PAYOUTS)) == ["share:2", "Automatique"]
    page = staff.read(rows.PAYOUTS)
    assert ("1 juin 2026" in page, "1 juil. 2026" in page) == (True, True)
