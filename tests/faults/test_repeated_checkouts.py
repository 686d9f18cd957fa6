"""However a checkout is repeated, the customer is charged once."""

import httpx
import pytest

from tests.faults.service import new_key, together, until_answered
from tests.support.shop import PROVIDERS, expect

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("clicks", [2, 32])
def test_identical_checkouts_at_once_get_the_same_answer_and_one_stripe_object(service, clicks):
    order, key = service.order(), new_key()
    webs = service.stack.webs * (clicks // 2)

    answers = together(lambda web: service.checkout(order, key=key, web=web), webs)

    assert [answer.status_code for answer in answers] == [200] * clicks
    assert len({answer.content for answer in answers}) == 1
    assert sum("Idempotent-Replayed" in answer.headers for answer in answers) == clicks - 1
    assert [link["url"] for link in service.links(order)] == [answers[0].json()["attempt"]["url"]]
    assert len(service.sandbox.calls("stripe", "start", contains=order["id"])) == 1


def test_the_client_gets_its_link_when_stripe_acts_and_the_reply_is_lost(service):
    order = service.order()
    service.sandbox.fault("drop", "stripe", "start", when="after", contains=order["id"])

    url = service.link(order)

    assert service.sandbox.fired() == {"drop": 1}
    assert [link["url"] for link in service.links(order)] == [url]


@pytest.mark.parametrize("provider", PROVIDERS)
@pytest.mark.parametrize("reply", ["ours", "the provider's"])
def test_retrying_after_a_lost_reply_and_paying_every_link_charges_once(service, provider, reply):
    order, key, urls = service.order(), new_key(), []
    if reply == "ours":
        service.sandbox.fault("hold", provider, "start", when="after", contains=order["id"])
        with pytest.raises(httpx.ReadTimeout):
            service.checkout(order, provider, key=key, timeout=httpx.Timeout(90, read=0.05))
        service.sandbox.wait_held()
        service.sandbox.release()
    else:
        service.sandbox.fault("drop", provider, "start", when="after", contains=order["id"])
        urls.append(service.link(order, provider, key=key))

    urls += [service.link(order, provider, key=key), service.link(order, provider)]
    for url in urls:
        service.sandbox.pay(url)

    assert len(set(urls)) == 1
    service.assert_paid_once(order)


def test_checkouts_at_once_with_mixed_providers_leave_one_live_attempt(service):
    order = service.order()

    def check_out(number):
        key, provider, web = new_key(), PROVIDERS[number % 4], service.stack.webs[number // 10]
        return until_answered(lambda: service.checkout(order, provider, key=key, web=web))

    answers = together(check_out, range(20))

    urls = {answer.json()["attempt"]["url"] for answer in answers if answer.status_code == 200}
    for refused in (answer for answer in answers if answer.status_code != 200):
        expect(refused, 409, "checkout_superseded")
    service.wait_until_idle()
    (live,) = [a for a in service.read(order)["attempts"] if a["status"] != "closed"]
    assert live["url"] in urls

    # A link that its provider cannot close still takes money, which must then go back.
    together(service.sandbox.pay, urls)
    service.wait_for("paid", order)
    service.wait_until_idle()
    assert len(service.charges(order)) - len(service.refunds(order)) == 1
    assert service.events(order).count("order.paid") == 1
