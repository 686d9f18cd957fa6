"""What the check asks of a person, and what it refuses before anything moves."""

import re

import pytest

from config.models import Heartbeat
from config.provider_check import choices, service, terminal
from config.provider_check.assumptions import Assumption as A
from config.provider_check.plan import LEAST_AMOUNT, make_plan
from payments.models import Installation, Order
from payments.providers.registry import ADAPTERS, get_provider
from payments.services.actions.pause import pause
from payments.services.base.installation import installation
from tests.provider_check.checking import assert_clean, check, payable_links
from tests.support.fakes import running_fakes
from tests.support.nowhere import NOWHERE

LIVE_KEY = "wave_sn_prod_only_for_the_fake"


class Person:
    def __init__(self, sandbox, answers):
        self.sandbox, self.url = sandbox, ""
        self.answers = answers | {words: "yes" for words in ["(yes"] if words not in answers}

    def __call__(self, line):
        if link := re.search(r"http://\S+/pay/\S+", line):
            self.url = link[0]
        if line.startswith("Pay it now"):
            self.sandbox.pay(self.url)
        return next((answer for words, answer in self.answers.items() if words in line), None)


@pytest.fixture
def real(running, settings):
    """The fakes, taken for real providers."""
    settings.PAYONCE_SANDBOX = False
    return running


def refused(shop, *arguments, words, react=None):
    assert words in check(*arguments, status=2, react=react).output
    assert not Order.objects.exists()
    assert shop.sandbox.calls() == []


def test_a_person_is_guided_through_it(real):
    answers = {
        "Which currency": " ngn ",
        "Type of account": "nuban",
        "Bank or operator code": "058",
        "Account or wallet number": "012 345 6789",
        "Paybill account": "",
        "Look at the refund": "skip",
    }
    result = check("Paystack", react=Person(real.sandbox, answers))
    result.says(A.PAYMENT_UNIT, "holds", "you saw NGN101.00")
    result.says(A.PAYOUT_UNIT, "holds", "you saw NGN100.00")
    result.says(A.REFUND_UNIT, "holds", "the balance fell by NGN1.00")
    assert real.sandbox.movements(kind="payout")[0]["destination"]["account_number"] == "0123456789"
    assert_clean(real, "paystack")


def test_a_person_who_sees_another_price_pays_nothing(real):
    person = Person(real.sandbox, {"Does it ask for": "NO"})
    assert check("wave", "--no-payout", status=1, react=person).those("false") == {A.PAYMENT_UNIT}
    assert real.sandbox.movements() == payable_links(real) == []


def test_with_no_terminal_it_stops_and_names_the_option(real, monkeypatch):
    refused(real, "wave", words="Give --destination")
    monkeypatch.setattr(terminal, "PIPE_SECONDS", 0.1)
    refused(real, "wave", "--no-payout", words="no terminal", react=lambda line: None)


def test_bad_input_is_named(running, tmp_path):
    for arguments, words in {
        ("wave_xx",): "no account with a key",
        ("wave", "--currency", "EUR"): "--currency",
        ("wave", "--destination", "mobile=12"): "mobile",
        ("wave", "--destination", '{"mobile": 221770000000}'): "mobile",
        ("wave", "--destination", "+221770000000"): "FIELD=VALUE",
        ("paystack", "--email", "nobody"): "--email",
        ("wave", "--save", tmp_path / "none" / "file"): "--save",
    }.items():
        refused(running, *arguments, words=words)


def test_it_says_what_is_wrong_with_the_service(running, settings, monkeypatch):
    pause("test", "")
    refused(running, "wave", words="is paused")
    Installation.objects.filter(id=installation().id).update(lineage="another database")
    refused(running, "wave", words="in recovery")
    settings.PAYONCE_PUBLIC_URL = NOWHERE
    refused(running, "wave", words="Start `payonce web`")
    Heartbeat.objects.all().delete()
    monkeypatch.setattr(service, "_REPLY_SECONDS", 0)
    refused(running, "wave", words="Start `payonce beat`")


def test_a_live_key_needs_the_flag_and_the_figure(real, settings):
    settings.PAYONCE_PROVIDERS["wave"]["secret_key"] = LIVE_KEY
    refused(real, "wave", words="Add --live")
    for typed in ("yes", "", "300", "nan", "sNaN"):
        person = Person(real.sandbox, {"to go on": typed})
        refused(real, "wave", "--live", "--no-payout", words="That is not 30000", react=person)


@pytest.mark.slow
def test_the_worst_provider_moves_no_more_than_was_confirmed(real, settings, live_server, tmp_path):
    with running_fakes(tmp_path, {"WAVE_API_KEY": LIVE_KEY}) as fakes:
        settings.PAYONCE_PROVIDERS["wave"] |= {
            "secret_key": LIVE_KEY,
            "api_url": f"{fakes.url}/wave",
        }
        fakes.webhooks(service_url=live_server.url)
        fakes.configure(other_unit="everywhere", ignores_keys=True)
        careless = Person(fakes, {"Type 70000 to go on": "70 000 XOF"})
        check(
            "wave", "--live", "--destination", "mobile=+221 77 123 45 67", status=1, react=careless
        )
        assert sum(movement["amount"] for movement in fakes.movements()) == 70_000


@pytest.mark.parametrize("name", ["stripe", "paystack", "flutterwave", "wave"])
def test_each_plan_and_example_is_within_its_providers_rules(name):
    rules, provider = ADAPTERS[name].rules, get_provider(name)
    assert rules.example_destinations
    for example in rules.example_destinations.values():
        provider.check_payable(provider.clean_destination(example))
    for currency in rules.payouts:
        plan = make_plan(rules, currency, {"any": "where"}, LEAST_AMOUNT)
        assert plan.payment >= rules.payments[currency].minimum
        assert plan.payout >= rules.payouts[currency].minimum
        assert plan.refund >= rules.minimum_refunds.get(currency, 1)
        assert plan.paid_in >= plan.payout + plan.refund


@pytest.mark.parametrize(
    ("account", "country", "currency", "number"),
    [
        ("wave", "CI", "XOF", "+225"),
        ("paystack", "GH", "GHS", "024"),
        ("flutterwave", "KE", "KES", "254"),
    ],
)
def test_a_fake_is_paid_in_its_accounts_country(settings, account, country, currency, number):
    accounts = settings.PAYONCE_PROVIDERS
    settings.PAYONCE_PROVIDERS = accounts | {account: accounts[account] | {"countries": country}}
    provider = get_provider(account)
    assert choices.choose_currency(provider, "", None) == currency
    destination = choices.choose_destination(provider, currency, [], None)
    assert any(value.startswith(number) for value in destination.values())
