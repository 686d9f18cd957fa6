"""Paystack, Flutterwave and Wave are as unkind as their documentation says."""

import hmac
import json
import time

from .harness import ENV, Fakes

KEY = "3f0e8a52-7c1d-4b7e-9d55-0a4c1e2f6b90"


def test_paystack_refuses_a_repeated_reference_and_keeps_the_link_secret(fakes):
    link = fakes.link("paystack", "ref")
    assert fakes.start("paystack", "ref").json()["code"] == "duplicate_reference"
    verified = fakes.get("paystack", "/transaction/verify/ref")
    assert verified.json()["data"]["status"] == "abandoned"
    assert link["url"].rpartition("/")[2] not in verified.text
    assert fakes.get("paystack", "/transaction/verify/other").status_code == 400


def test_paystack_repeats_refunds_and_hides_them_from_a_filter_by_reference(fakes, box):
    box.configure(refunds="pending")
    charge = fakes.paid("paystack", reference="ref")
    assert [fakes.refund(charge, 5000).status_code for _ in range(2)] == [200, 200]
    assert fakes.get("paystack", "/refund", transaction="ref").json()["data"] == []
    listed = fakes.get("paystack", "/refund", transaction=charge["id"]).json()["data"]
    assert [(row["amount"], row["merchant_note"]) for row in listed] == [(500000, "mark")] * 2
    status = fakes.get("paystack", "/transaction/verify/ref").json()["data"]["status"]
    assert status == "reversal-pending"
    assert fakes.get("paystack", "/transaction", status="success").json()["data"] == []
    first, second = box.deliveries(type="refund.pending")
    assert first["body"] == second["body"]


def test_paystack_can_charge_the_customer_its_fee(fakes, box):
    box.configure(fee_bps=200, customer_pays_fee=True)
    charge = fakes.paid("paystack")
    data = fakes.get("paystack", f"/transaction/{charge['id']}").json()["data"]
    assert (data["amount"], data["requested_amount"], data["fees"]) == (2550000, 2500000, 50000)
    assert (charge["amount"], charge["surcharge"]) == (25000, 500)


def test_paystack_lists_by_status(fakes, box):
    fakes.link("paystack", "abandoned")
    box.pay(fakes.link("paystack", "failed")["url"], "declined")
    fakes.paid("paystack", reference="success")
    for status in ("abandoned", "failed", "success"):
        rows = fakes.get("paystack", "/transaction", status=status).json()["data"]
        assert [(row["reference"], row["status"]) for row in rows] == [(status, status)]


def test_paystack_pages_by_number_and_by_cursor(fakes, box):
    box.configure(page_size=2)
    for reference in "abc":
        fakes.start("paystack", reference)
    second = fakes.get("paystack", "/transaction", page=2).json()
    assert ([row["reference"] for row in second["data"]], second["meta"]["pageCount"]) == (["a"], 2)
    cursor = fakes.get("paystack", "/transaction", use_cursor="true").json()["meta"]["next"]
    rest = fakes.get("paystack", "/transaction", use_cursor="true", next=cursor).json()
    assert (rest["data"], rest["meta"]["next"]) == (second["data"], None)


def test_flutterwave_makes_a_second_payable_link(fakes, box):
    links = [fakes.link("flutterwave", "ref") for _ in range(2)]
    unpaid = fakes.get("flutterwave", "/transactions/verify_by_reference", tx_ref="ref")
    assert unpaid.status_code == 400
    assert [box.pay(link["url"]).status_code for link in links] == [303, 303]
    box.configure(second_payment=True)
    box.pay(links[0]["url"])
    assert [row["marker"] for row in box.movements()] == ["ref"] * 3


def test_flutterwave_finishes_a_try_on_a_disabled_link(fakes, box):
    idle, busy = (fakes.link("flutterwave")["url"] for _ in range(2))
    box.pay(busy, "processing")
    replies = [
        fakes.post("flutterwave", "/payments/link/disable", {"link": url}).status_code
        for url in (idle, busy, idle)
    ]
    assert replies == [200, 200, 400]
    assert (box.pay(idle).status_code, box.pay(busy).status_code) == (409, 303)


def test_a_flutterwave_refund_fails_only_in_its_meta_and_can_revive(fakes, box):
    def read():
        bare = fakes.get("flutterwave", f"/refunds/{refund['id']}").json()
        return bare["status"], json.loads(bare["meta"]).get("disburse_status")

    box.configure(refunds="pending")
    charge = fakes.paid("flutterwave")
    refund = fakes.refund(charge, 5000).json()["data"]
    assert refund["tx_id"] != int(charge["id"])
    assert "currently processing" in fakes.refund(charge, 5000).json()["data"]
    assert read() == ("completed", None)
    box.settle(refund["id"], "failed")
    assert read() == ("completed", "failed")
    box.settle(refund["id"], "succeeded")
    assert read() == ("completed-mpgs", None)


def test_flutterwave_can_refuse_to_list_refunds(fakes, box):
    charge = fakes.paid("flutterwave")
    fakes.refund(charge, 5000)
    listed = fakes.get("flutterwave", "/refunds", id=charge["id"]).json()["data"]
    assert [row["comment"] for row in listed] == ["mark"]
    box.configure(refund_list_unauthorized=True)
    assert fakes.get("flutterwave", "/refunds").json()["message"] == "unauthorized"


def test_wave_refunds_in_full_and_once(fakes, box):
    path = f"/checkout/sessions/{fakes.paid('wave')['link']}/refund"
    replies = [fakes.post("wave", path, {"amount": "100"}) for _ in range(2)]
    assert [(reply.status_code, reply.content) for reply in replies] == [(200, b"")] * 2
    assert [row["amount"] for row in box.movements(kind="refund")] == [25000]


def test_an_untouched_wave_session_reads_processing_until_it_expires(fakes, box):
    session = fakes.start("wave").json()
    assert (session["checkout_status"], session["payment_status"]) == ("open", "processing")
    box.advance(30 * 60)
    assert fakes.post("wave", f"/checkout/sessions/{session['id']}/expire").status_code == 409
    assert box.pay(session["wave_launch_url"]).status_code == 409


def test_wave_never_forgets_a_key(fakes, box):
    first = fakes.payout("wave", KEY).json()
    box.advance(400 * 86_400)
    box.forget_keys()
    assert fakes.payout("wave", KEY).json() == first
    assert fakes.payout("wave", KEY, 1).json()["code"] == "idempotency-mismatch"


def test_waves_statement_is_net_of_fees(fakes, box):
    box.configure(fee_bps=100, page_size=1)
    fakes.refund(fakes.paid("wave"), 25000)
    box.settle(fakes.payout("wave", KEY, 1000).json()["id"], "reversed")
    lines = []
    dates = {time.strftime("%F", time.gmtime(time.time() - age)) for age in (0, 600)}
    for date in sorted(dates):
        page = {"page_info": {"has_next_page": True, "end_cursor": 0}}
        while page["page_info"]["has_next_page"]:
            after = page["page_info"]["end_cursor"]
            page = fakes.get("wave", "/transactions", date=date, after=after).json()
            lines += [(item["transaction_type"], item["amount"]) for item in page["items"]]
    assert lines == [
        ("api_checkout", "24750"),
        ("api_checkout_refund", "-24750"),
        ("api_payout", "-1010"),
        ("api_payout_reversal", "1010"),
    ]


def test_wave_can_demand_signed_requests(fakes, tmp_path):
    def answer(secret, age):
        now = str(int(time.time()) - age)
        headers = {
            "Authorization": f"Bearer {ENV['WAVE_API_KEY']}",
            "Wave-Signature": f"t={now},v1={hmac.new(secret, now.encode(), 'sha256').hexdigest()}",
        }
        return strict.http.get(f"{strict.url}/wave/v1/balance", headers=headers).json().get("code")

    with Fakes(tmp_path, fakes.receiver, WAVE_SIGNING_SECRET="right") as strict:
        assert strict.get("wave", "/balance").json()["code"] == "missing-signature"
        assert answer(b"wrong", 0) == "invalid-signature"
        assert answer(b"right", 400) == "expired-signature-timestamp"
        assert answer(b"right", 0) is None
