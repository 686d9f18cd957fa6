"""A customer who goes back gets the earlier link, and nobody can make links without end."""

import random

import pytest
from django.db import transaction

from payments.models import Attempt
from payments.services.actions import links
from payments.services.actions.checkout import Checkout, begin_checkout
from payments.services.actions.finish_checkout import finish_checkout
from payments.services.base.errors import Refusal
from payments.services.base.locks import lock_order
from tests.payments.page.reading import path_of, shown
from tests.support.shop import PROVIDERS, at_once, expect, in_background

TOO_MANY = "too_many_attempts"


@pytest.fixture
def small_limit(monkeypatch):
    """Two attempts at once, and a third after a minute."""
    monkeypatch.setattr(links, "ATTEMPTS_WITHOUT_WAIT", 2)
    monkeypatch.setattr(links, "MOST_ATTEMPTS", 3)


@transaction.atomic
def begin(order, provider):
    return begin_checkout(lock_order(order["id"]), provider)


def offered(shop, order):
    return [a["url"] for a in shop.read(order)["attempts"] if a["url"]]


def refusal_of(checkout):
    with pytest.raises(Refusal) as refused:
        finish_checkout(checkout, 0)
    return refused.value.code


def watch(shop, minutes):
    """How often the providers are read while these times pass, with no webhook."""
    before = len(shop.sandbox.calls(operation="read"))
    for step in minutes:
        shop.pass_time(minutes=step)
        shop.work()
    return len(shop.sandbox.calls(operation="read")) - before


# Going back


def test_going_back_gives_the_link_that_was_never_closed_and_replaces_the_other(shop, client):
    order = shop.order()
    kept, closed = shop.link(order, "paystack"), shop.link(order, "flutterwave")
    assert shop.link(order, "paystack") == kept
    other = shop.link(order, "flutterwave")
    assert other != closed
    watch(shop, [1])
    assert offered(shop, order) == [other]

    assert [shop.link(order, "paystack")] == offered(shop, order) == [kept]
    state, buttons = shown(client.get(path_of(order)))
    assert (state, buttons[0]) == ("started", "paystack")
    shop.sandbox.pay(kept)
    assert shown(client.get(f"{path_of(order)}/return", follow=True))[0] == "paid"
    assert (len(shop.sandbox.links()), shop.moved("charge")) == (3, [25_000])


def test_each_method_keeps_its_link(shop):
    order = shop.order()
    answers = [shop.checkout(order, "paystack", method=m) for m in ("card", "mobile_money") * 2]
    urls = [expect(answer, 200)["attempt"]["url"] for answer in answers]
    assert (urls[2:], len(shop.sandbox.links())) == (urls[:2], 2)


def test_a_link_that_was_paid_while_it_was_left_is_not_given_again(shop):
    order = shop.order()
    left, _ = shop.link(order, "paystack"), shop.link(order, "wave")
    shop.sandbox.pay(left)
    expect(shop.checkout(order, "paystack"), 409, "order_already_paid")
    assert shop.events(order) == ["order.paid"]


def test_a_prompt_on_a_reopened_link_holds_the_order(shop):
    order = shop.order()
    left, _ = shop.link(order, "paystack"), shop.link(order, "wave")
    shop.sandbox.pay(left, "authenticating")
    attempt = expect(shop.checkout(order, "paystack"), 200)["attempt"]
    assert (attempt["url"], attempt["status"]) == (left, "processing")
    expect(shop.checkout(order, "wave"), 409, "payment_in_progress")


def test_a_replay_after_a_cancellation_shows_the_link_that_was_chosen_last(shop):
    order = shop.order()
    shop.link(order, "paystack")
    shop.link(order, "wave")
    chosen = expect(shop.checkout(order, "paystack", key="back"), 200)["attempt"]
    expect(shop.post(f"orders/{order['id']}/cancel"), 202)
    replayed = expect(shop.checkout(order, "paystack", key="back"), 200)["attempt"]
    assert replayed == chosen | {"status": "closed", "url": None}


def test_a_late_finisher_does_not_close_a_link_that_was_chosen_again(shop):
    order = shop.order()
    url = shop.link(order, "paystack")
    late = begin(order, "stripe")
    shop.link(order, "wave")
    shop.link(order, "paystack")
    assert (refusal_of(late), offered(shop, order)) == ("checkout_superseded", [url])


def test_nor_does_one_that_was_already_reading_it(shop):
    order = shop.order()
    url = shop.link(order, "paystack")
    shop.sandbox.fault("hold", "paystack", "read")
    with in_background(lambda: shop.checkout(order, "stripe")) as slow:
        shop.sandbox.wait_held()
        shop.link(order, "wave")
        shop.link(order, "paystack")
        shop.sandbox.release()
        expect(slow.result(), 409, "checkout_superseded")
    assert offered(shop, order) == [url]


def test_a_late_finisher_does_not_reopen_a_link_in_the_middle_of_a_later_switch(shop):
    order = shop.order()
    shop.link(order, "paystack")
    shop.link(order, "wave")
    late = begin(order, "paystack")
    shop.link(order, "stripe")
    Attempt.objects.filter(provider="stripe").update(status="closed", ending="replaced")
    assert (refusal_of(late), offered(shop, order)) == ("checkout_superseded", [])


# The limit


@pytest.mark.slow
def test_sixty_switches_make_few_links_and_a_patient_stranger_gets_twenty_five(shop):
    order = shop.order()

    def switch(provider):
        return shop.checkout(order, provider, token=order["client_token"])

    answers = [switch(provider) for provider in ("paystack", "flutterwave") * 30]
    (url,) = {expect(answer, 200)["attempt"]["url"] for answer in answers[::2]}
    assert "Retry-After" not in answers[-1].headers
    assert "new Idempotency-Key" in expect(answers[-1], 409, TOO_MANY)["detail"]
    assert len(shop.sandbox.links()) == 15

    for doublings in range(10):
        shop.pass_time(minutes=2**doublings)
        expect(switch("flutterwave"), 200)
        expect(switch("paystack"), 200)
    shop.pass_time(days=30)
    assert "25 attempts" in expect(switch("wave"), 409, TOO_MANY)["detail"]
    assert len(shop.sandbox.links()) == len(shop.read(order)["attempts"]) == 25
    shop.pay(shop.link(order, "paystack"))
    assert shop.events(order) == ["order.paid"]
    assert shop.sandbox.pay(url).status_code == 409


def test_a_refusal_leaves_the_live_link_open_and_the_page_offers_what_works(
    shop, client, small_limit
):
    order = shop.order()
    shop.link(order, "wave")
    shop.link(order, "stripe")
    expect(shop.checkout(order, "wave"), 409, TOO_MANY)
    expect(shop.checkout(order, "stripe", flow="embedded"), 409, TOO_MANY)
    page = client.get(path_of(order))
    assert shown(page) == ("started", ["stripe", "paystack", "flutterwave"])
    assert "only be back later" in page.text

    shop.pass_time(seconds=61)
    url = shop.link(order, "wave")
    expect(shop.checkout(order, "paystack"), 409, TOO_MANY)
    page = client.get(f"{path_of(order)}?lang=fr")
    assert shown(page) == ("started", ["wave"])
    assert "demandez un nouveau lien" in page.text
    shop.pay(url)
    assert shop.events(order) == ["order.paid"]


@pytest.mark.parametrize("fault", [{"kind": "refuse"}, {"kind": "drop", "when": "after"}])
def test_a_failing_provider_cannot_use_up_the_order(shop, small_limit, fault):
    order = shop.order()
    shop.sandbox.fault(provider="flutterwave", operation="start", times=None, **fault)
    answers = [shop.checkout(order, "flutterwave") for _ in range(4)]
    expect(answers[-1], 409, TOO_MANY)
    assert len(shop.read(order)["attempts"]) == 2
    expect(shop.checkout(order, "wave"), 200)


def test_once_its_last_link_has_expired_the_page_says_what_to_do(shop, client, small_limit):
    order = shop.order()
    for provider in ("stripe", "flutterwave", "wave"):
        shop.link(order, provider)
    shop.sandbox.advance(3600)
    expect(shop.checkout(order, "wave"), 409, TOO_MANY)
    page = client.get(path_of(order))
    assert (shown(page), "ask the shop for a new" in page.text) == (("too_many", []), True)
    expect(shop.post(f"orders/{order['id']}/cancel"), 202)


@pytest.mark.parametrize(
    "providers", [("paystack", "stripe", "wave"), ("stripe", "wave", "flutterwave")]
)
def test_an_old_link_that_cannot_be_replaced_is_given_again_and_watched(
    shop, small_limit, providers
):
    order = shop.order()
    urls = {provider: shop.link(order, provider) for provider in providers}
    provider = "paystack" if "paystack" in urls else "flutterwave"
    watch(shop, [4 * 24 * 60])
    assert shop.link(order, provider) == urls[provider]
    watch(shop, [1])
    shop.sandbox.pay(urls[provider])
    watch(shop, [1])
    assert shop.events(order) == ["order.paid"]


def test_it_is_watched_anew_even_if_a_prompt_was_left_unanswered_on_it(shop, small_limit):
    order = shop.order()
    left, *_ = (shop.link(order, provider) for provider in ("paystack", "stripe", "wave"))
    shop.sandbox.pay(left, "authenticating")
    watch(shop, [1, 4 * 24 * 60])
    assert shop.link(order, "paystack") == left
    watch(shop, [1])
    shop.sandbox.pay(left)
    watch(shop, [1])
    assert shop.events(order) == ["order.paid"]


def test_the_live_link_is_not_closed_for_one_that_turns_out_to_be_dead(shop, client, small_limit):
    order = shop.order()
    left, _, url = (shop.link(order, provider) for provider in ("paystack", "stripe", "wave"))
    shop.sandbox.reverse_unpaid(left)
    expect(shop.checkout(order, "paystack"), 409, TOO_MANY)
    assert offered(shop, order) == [url]
    assert shown(client.get(path_of(order))) == ("started", ["wave"])


def test_attempts_and_keys_from_before_the_limit_go_on_working(shop, small_limit):
    order = shop.order()
    first, *_ = (shop.link(order, provider) for provider in ("paystack", "stripe", "wave"))
    Attempt.objects.update(turn=None)
    stored = {"order": order["id"], "provider": "stripe", "flow": "hosted"}
    assert finish_checkout(Checkout(**stored, first=4, replaces=3), 0).number == 4
    assert shop.link(order, "paystack") == first


@pytest.mark.slow
def test_crowds_keep_to_the_limit_and_leave_one_link_that_pays(shop, monkeypatch):
    monkeypatch.setattr(links, "MOST_ATTEMPTS", 5)
    order, dice = shop.order(), random.Random(1)
    for _ in range(8):
        choices = dice.choices(PROVIDERS, k=4)
        answers = at_once(*(lambda p=p: shop.checkout(order, p) for p in choices))
        codes = {answer.json().get("code") for answer in answers}
        assert codes <= {None, "checkout_superseded", "provider_unavailable", TOO_MANY}
    (url,) = offered(shop, order)
    assert len(shop.sandbox.links()) <= 5
    shop.pay(url)
    assert (shop.events(order), shop.moved("charge")) == (["order.paid"], [25_000])


# Polling


@pytest.mark.parametrize(("provider", "reads"), [("stripe", 1), ("flutterwave", 2), ("wave", 1)])
def test_a_link_that_we_closed_is_soon_polled_no_more(shop, provider, reads):
    order = shop.order()
    shop.link(order, provider)
    expect(shop.post(f"orders/{order['id']}/cancel"), 202)
    assert watch(shop, [2, 2, 2, 5, 60]) == reads
    assert Attempt.objects.get().due_at is None


def test_a_try_that_outlives_its_closed_link_is_followed_and_returned(shop):
    order = shop.order()
    url = shop.link(order, "flutterwave")
    shop.sandbox.pay(url, "authenticating")
    watch(shop, [1])
    shop.pass_time(minutes=6)
    expect(shop.post(f"orders/{order['id']}/cancel"), 202)
    watch(shop, [11, 60])
    assert shop.sandbox.pay(url).status_code < 400
    watch(shop, [60])
    assert shop.moved("refund") == [25_000]


def test_a_link_that_cannot_be_closed_is_polled_sparsely_once_its_order_has_ended(shop):
    order = shop.order()
    url = shop.link(order, "paystack")
    shop.link(order, "wave")
    watch(shop, [600])
    assert watch(shop, [61] * 3) >= 3

    expect(shop.post(f"orders/{order['id']}/cancel"), 202)
    watch(shop, [61])
    assert watch(shop, [61] * 6) == 0
    shop.sandbox.pay(url)
    watch(shop, [12 * 60])
    assert shop.moved("refund") == [25_000]
