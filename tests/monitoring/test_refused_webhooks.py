from config.management.commands import doctor
from config.monitoring.totals import save_counts
from payments.counters import take_unsaved
from tests.backoffice.staff import Staff
from tests.payments.books.reading import run
from tests.support.shop import expect
from tests.webhooks.steps import post_webhook


def test_a_wrong_webhook_secret_shows_until_a_webhook_is_accepted(shop, settings, monkeypatch):
    settings.PAYONCE_SECOND_FACTOR = False
    monkeypatch.setattr(doctor, "WORKER_REPLY_SECONDS", 0.01)
    take_unsaved()
    assert "ok    webhooks     refused in the last 24 hours: none" in run("doctor")[1]
    shop.sandbox.pay(shop.link(shop.order(), "wave"))
    body = shop.webhooks()[0]["body"]
    for _ in range(2):
        expect(post_webhook("wave", body, "another secret"), 400)
    save_counts()
    said, viewer = run("doctor")[1], Staff("viewer")
    assert "FAIL  webhooks     Refused in the last 24 hours: 2 for wave" in said
    assert "WAVE_WEBHOOK_SECRET" in said
    assert "for Wave in the last 24 hours: 2 None has been accepted" in viewer.read("/admin/")

    expect(post_webhook("wave", body), 200)
    save_counts()
    assert "ok    webhooks     refused in the last 24 hours: 2 for wave" in run("doctor")[1]
    assert "Others have been accepted since" in viewer.read("/admin/")
