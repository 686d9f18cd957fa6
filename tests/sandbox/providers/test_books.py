import pytest

from sandbox.providers.client import SandboxError

from .harness import BACK, PROVIDERS, Fakes, Receiver, eventually

KEY = "3f0e8a52-7c1d-4b7e-9d55-0a4c1e2f6b90"
each_provider = pytest.mark.parametrize("provider", PROVIDERS)


@each_provider
def test_books_are_in_iso_minor_units(fakes, box, provider):
    charge = fakes.paid(provider)
    assert fakes.refund(charge, 25000).status_code == 200
    assert fakes.payout(provider, KEY).status_code == 200
    eventually(lambda: not box.movements(status="pending"))
    rows = box.books()["movements"]
    assert [(row["kind"], row["amount"], row["currency"], row["status"]) for row in rows] == [
        ("charge", 25000, "XOF", "succeeded"),
        ("refund", 25000, "XOF", "succeeded"),
        ("payout", 22500, "XOF", "succeeded"),
    ]
    assert rows[1]["payment"] == charge["id"]
    assert rows[2]["marker"] == KEY


@each_provider
def test_a_declined_link_can_be_paid_once(fakes, box, provider):
    url = fakes.link(provider)["url"]
    assert box.pay(url, "declined").status_code == 200
    assert box.pay(url, "processing").status_code == 200
    assert box.movements() == []
    assert box.pay(url).headers["Location"].startswith(BACK)
    assert box.pay(url).status_code == 409
    assert [row["url"] for row in box.movements()] == [url]


def test_the_page_keeps_text_as_text(fakes):
    page = fakes.http.get(fakes.link("stripe", title="<b>Thé</b>")["url"]).text
    assert "&lt;b&gt;Thé&lt;/b&gt;" in page
    assert 'value="paid"' in page
    assert 'value="declined"' in page


@each_provider
def test_a_wrong_key_is_refused(fakes, provider):
    headers = {"Authorization": "Bearer wrong"}
    assert fakes.http.get(f"{fakes.url}/{provider}/balance", headers=headers).status_code == 401


@each_provider
def test_a_repeated_payout_moves_once(fakes, box, provider):
    statuses = [fakes.payout(provider, KEY).status_code for _ in range(2)]
    assert statuses == [200, 200 if provider in ("stripe", "wave") else 400]
    assert len(box.movements()) == 1


@pytest.mark.parametrize("provider", ["stripe", "flutterwave", "wave"])
def test_a_top_up_does_not_undo_a_remembered_refusal(fakes, box, provider):
    box.set_balance(provider, "XOF", 100)
    assert fakes.payout(provider, KEY).status_code == 400
    box.set_balance(provider, "XOF", 30000)
    assert fakes.payout(provider, KEY).status_code == 400
    assert fakes.payout(provider, "second").status_code == 200
    assert fakes.payout(provider, "third").status_code == 400
    assert [row["marker"] for row in box.movements() if row["status"] != "failed"] == ["second"]


@each_provider
def test_a_reversed_payout_returns_to_the_balance(fakes, box, provider):
    box.set_balance(provider, "XOF", 22500)
    fakes.payout(provider, KEY)
    (payout,) = eventually(lambda: box.movements(status="succeeded"))
    box.settle(payout["id"], "reversed")
    assert [(row["status"], row["reversed"]) for row in box.movements()] == [("failed", True)]
    assert fakes.payout(provider, KEY[::-1]).status_code == 200


@pytest.mark.parametrize("provider", ["stripe", "paystack", "flutterwave"])
def test_pending_refunds_count_against_the_cap_until_they_fail(fakes, box, provider):
    box.configure(refunds="pending", one_refund_at_a_time=False)
    charge = fakes.paid(provider)
    assert fakes.refund(charge, 15000, "a").status_code == 200
    assert fakes.refund(charge, 15000, "b").status_code == 400
    box.settle(box.movements(kind="refund")[0]["id"], "failed")
    assert fakes.refund(charge, 15000, "c").status_code == 200
    box.configure(provider, refund_cap=False)
    assert fakes.refund(charge, 15000, "d").status_code == 200


@each_provider
def test_the_dashboard_leaves_no_marker(box, provider):
    box.dashboard_refund(box.stray_payment(provider, 5000, "XOF")["url"])
    box.dashboard_payout(provider, 700, "XOF")
    assert [(row["kind"], row["amount"], row["marker"]) for row in box.movements()] == [
        ("charge", 5000, None),
        ("refund", 5000, None),
        ("payout", 700, None),
    ]


@pytest.mark.parametrize(
    "control",
    [
        lambda box: box.configure(page_sise=1),
        lambda box: box.configure("strype", page_size=1),
        lambda box: box.fault("drop", operation="refunds"),
        lambda box: box.webhooks(copies=-1),
        lambda box: box.settle("re_missing"),
    ],
)
def test_a_mistyped_control_is_refused(box, control):
    with pytest.raises(SandboxError, match=r"^40[04]"):
        control(box)


def test_books_keys_and_undelivered_webhooks_survive_a_kill(tmp_path):
    with Receiver() as receiver:
        receiver.answers["/webhooks/stripe"] = lambda: 500
        with Fakes(tmp_path, receiver) as before:
            first = before.payout("stripe", KEY).json()
            link = before.link("wave")
            books = before.sandbox.books()
        receiver.answers.clear()
        with Fakes(tmp_path, receiver) as after:
            assert after.payout("stripe", KEY).json() == first
            assert after.sandbox.books() == books
            assert after.sandbox.pay(f"{after.url}/pay/wave/{link['id']}").status_code == 303
            assert eventually(lambda: after.sandbox.deliveries("stripe", state="delivered"))
