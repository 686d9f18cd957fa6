from django.db.models.functions import Now

from payments.models import Event
from tests.webhooks.steps import deliver_all, post_webhook, register, statuses, write_event
from webhooks.models import InboundDelivery, OutboundDelivery
from webhooks.outbox.deliveries import announce
from webhooks.purging import purge_deliveries


def test_the_purge_takes_only_what_finished_more_than_45_days_ago(shop, receiver):
    for number in range(5):
        post_webhook("stripe", {"id": f"evt_{number}", "type": "customer.created"})
    InboundDelivery.objects.filter(event_id="evt_0").update(status="parked")
    InboundDelivery.objects.filter(event_id="evt_1").update(
        status="due", due_at=Now(), finished_at=None
    )
    register(shop, receiver())
    write_event(shop)
    deliver_all()
    write_event(shop)
    announce()

    shop.pass_time(days=44)
    assert purge_deliveries() == 0
    shop.pass_time(days=2)
    assert purge_deliveries(batch_size=2) == 4

    assert (statuses(), statuses(OutboundDelivery)) == (["parked", "due"], ["pending"])
    assert Event.objects.count() == 2
