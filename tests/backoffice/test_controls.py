import re

from payments.models import ApprovalLimit, DestinationChange, History, Seller
from payments.services.actions.approvals import set_approval_limit
from payments.services.actions.payouts import pay_seller
from payments.services.actions.runs.making import start_run
from tests.backoffice.staff import Staff, page_of
from tests.payments.runs.steps import sellers_owed
from tests.payments.steps import BY, shared
from tests.support.shop import expect

STALE = "Things have changed since this page was opened"
LIMIT = "/admin/payments/approvallimit/set_approval_limit/"
TOGETHER = "/admin/payments/payout/approve_payouts/"
NEW = {"mobile": "+221770009999"}


def earning(shop):
    seller = shop.seller("wave")
    shop.paid_order(splits=shared(seller))
    return seller


def answer(what):
    change = DestinationChange.objects.latest("id")
    return page_of("destinationchange", change.pk, f"{what}_destination")


def test_whoever_changes_a_destination_cannot_approve_it(shop, administrator, finance):
    seller = earning(shop)
    news = administrator.act(page_of("seller", seller["id"], "set_destination"), **NEW)
    assert "Payouts to the new destination wait" in news
    payout = expect(shop.payout(seller, 25_000), 202)
    assert "New destinations 1" in finance.read("/admin/")
    for page in (page_of("seller", seller["id"]), page_of("payout", payout["id"])):
        assert answer("approve") in finance.get(page).text
    assert "another person must approve" in administrator.act(answer("approve"))
    shop.work()
    assert shop.moved("payout") == []
    assert "Approved the new destination" in finance.act(answer("approve"))
    shop.work()
    assert shop.moved("payout") == [25_000]


def test_a_stale_page_approves_no_later_change_and_finance_refuses_in_french(shop):
    finance, seller = Staff("finance", language="fr"), shop.seller("wave")
    expect(shop.post(f"sellers/{seller['id']}", {"destination": NEW}), 200)
    form = finance.open(answer("approve"))
    expect(shop.post(f"sellers/{seller['id']}", {"destination": {"mobile": "+221770008888"}}), 200)
    finance.submit(form)
    assert "La nouvelle destination est refusée" in finance.act(answer("refuse"))
    outcomes = DestinationChange.objects.order_by("id").values_list("outcome", flat=True)
    assert list(outcomes) == ["replaced", "refused"]
    assert Seller.objects.get().destination == seller["destination"]


def test_a_seller_moves_to_another_provider_by_its_declared_fields(shop, administrator):
    seller = shop.seller("wave")
    page = administrator.get(page_of("seller", seller["id"], "set_destination")).text
    at_stripe = re.search(r'href="([^"]*provider=stripe)"', page)[1].replace("&amp;", "&")
    assert "Connected account" in administrator.read(at_stripe)
    assert "starts with acct_" in administrator.act(at_stripe, account="12")
    assert "Connected account: acct_12" in administrator.act(at_stripe, account="acct_12")
    assert DestinationChange.objects.get().provider == Seller.objects.get().provider == "stripe"


def test_an_administrator_sets_and_removes_a_limit_and_it_is_audited(administrator):
    assert "has no decimals" in administrator.act(LIMIT, currency="XOF", amount="10,5")
    stale = administrator.open(LIMIT)
    administrator.act(LIMIT, currency="XOF", amount="500 000 F")
    administrator.act(LIMIT, currency="EUR", amount="0")
    assert STALE in administrator.submit(stale, currency="XOF", amount="1")
    limits = ApprovalLimit.objects.values_list("currency", "amount")
    assert dict(limits.all()) == {"XOF": 500_000, "EUR": 0}
    assert "500 000 F CFA" in administrator.read("/admin/payments/approvallimit/")
    administrator.act(LIMIT, currency="EUR", amount="")
    assert dict(limits.all()) == {"XOF": 500_000}
    assert "XOF: from no limit to 500 000 F CFA" in administrator.read("/admin/audit/")


def test_finance_approves_one_payout_and_refuses_another(shop, finance):
    set_approval_limit("XOF", 0, **BY)
    seller = earning(shop)
    first, second = (expect(shop.payout(seller, amount), 202)["id"] for amount in (1000, 2000))
    assert "Payouts to approve 2" in finance.read("/admin/")
    assert "come to 1 000 F CFA" in finance.read(page_of("payout", second, "approve"))
    stale = finance.open(page_of("payout", second, "approve"))
    assert "marked as failed" in finance.act(page_of("payout", second, "refuse"))
    assert STALE in finance.submit(stale)

    stale = finance.open(page_of("payout", first, "approve"))
    expect(shop.post(f"sellers/{seller['id']}", {"destination": NEW}), 200)
    assert STALE in finance.submit(stale)
    assert "The payout is approved" in finance.act(page_of("payout", first, "approve"))
    shop.work()
    assert shop.moved("payout") == [1000]
    assert "Payouts to approve 0" in finance.read("/admin/")


def test_approving_together_approves_exactly_what_was_listed(shop, finance):
    set_approval_limit("XOF", 0, **BY)
    seller = earning(shop)
    ids = [expect(shop.payout(seller, amount), 202)["id"] for amount in (1000, 2000, 3000)]
    terms = {"reference": "own", "amount": 4000, "currency": "XOF"}
    own, _ = pay_seller(Seller.objects.get(), source=finance.user.username, **terms)
    assert re.findall(r'value="(out_\w+)"', finance.get(TOGETHER).text) == ids
    page, form = finance.read(TOGETHER), finance.open(TOGETHER)
    assert ("3 (6 000 F CFA)" in page, "not listed: 1" in page) == (True, True)
    assert f"2 000 F CFA · {seller['name']} ({seller['reference']}) · Wave · +221" in page

    expect(shop.payout(seller, 5000), 202)
    finance.act(page_of("payout", ids[2], "refuse"))
    for chosen in (ids, [ids[0], own.id]):
        assert STALE in finance.submit(form, payouts=chosen)
    assert not History.objects.filter(what="staff.approve").exists()
    assert "Payouts approved: 2 (3 000 F CFA)" in finance.submit(form, payouts=ids[:2])
    shop.work()
    assert sorted(shop.moved("payout")) == [1000, 2000]


def test_the_case_for_funds_reads_in_french(shop):
    shop.sandbox.set_balance("wave", "XOF", 5000)
    payout = expect(shop.payout(earning(shop), 25_000), 202)
    shop.work()
    finance = Staff("finance", language="fr")
    assert "Ajoutez au moins 20 000 F CFA" in finance.read("/admin/")
    assert "ne le couvre pas" in finance.read(page_of("payout", payout["id"]))


def test_a_run_is_approved_from_its_page_but_not_by_whoever_started_it(shop, finance):
    set_approval_limit("XOF", 0, **BY)
    sellers_owed(shop, 5000, 6000)
    expect(shop.payout(earning(shop), 1000), 202)
    run, _ = start_run(shop.merchant, reference="week-1", currency="XOF", source="kofi")
    shop.work()
    page, colleague = page_of("payoutrun", run.id, "approve_payouts"), Staff("finance", "fatou")
    assert "not listed: 2" in finance.read(page)
    ids = re.findall(r'value="(out_\w+)"', colleague.get(page).text)
    colleague.act(page, payouts=ids)
    shop.work()
    assert sorted(shop.moved("payout")) == [5000, 6000]
