"""What a check needs to be told: by an option, by an answer or, against a fake, by an example."""

import json
from collections.abc import Mapping, Sequence
from contextlib import suppress
from decimal import Decimal, InvalidOperation

from django.conf import settings
from django.core.exceptions import ValidationError
from django.core.validators import validate_email

from config.provider_check.plan import WRONG_UNIT, Plan
from config.provider_check.terminal import Stop, Terminal
from payments.countries import countries_using
from payments.money import major_units
from payments.providers.destinations import BadDestination
from payments.providers.interface import Provider

# Providers disagree most about the unit of a currency that has no decimals.
_FIRST_CHOICE = "XOF"
_EXAMPLE_EMAIL = "check@example.com"


def choose_currency(provider: Provider, given: str, terminal: Terminal | None) -> str:
    """There is no terminal against a fake."""
    served = {code for method in provider.methods for code in method.currencies}
    taken = sorted(served.intersection(provider.rules.payments) or provider.rules.payments)
    names = ", ".join(taken)
    if not given and terminal and len(taken) > 1:
        given = terminal.ask(f"Which currency? ({names})", "Give --currency.")
    elif not given:
        return min(taken, key=lambda code: (not _example(provider, code), code != _FIRST_CHOICE))
    if (currency := given.strip().upper()) not in taken:
        raise Stop(f"--currency: {provider.name} takes {names}, and not {given!r}.")
    return currency


def choose_destination(
    provider: Provider, currency: str, given: Sequence[str], terminal: Terminal | None
) -> dict[str, str]:
    """Empty if there is to be no payout."""
    if currency not in provider.rules.payouts:
        if given:
            raise Stop(f"--destination: {provider.rules.title} cannot pay out {currency}.")
        return {}
    if not (given or terminal):
        return _example(provider, currency)
    typed = _typed(provider, terminal) if terminal and not given else _parsed(given)
    try:
        return _payable(provider, typed, currency) if typed or given else {}
    except BadDestination as error:
        raise Stop(f"The destination's {error}") from None


def choose_email(provider: Provider, given: str, terminal: Terminal | None) -> str:
    if not given and provider.rules.needs_email and not settings.PAYONCE_FALLBACK_EMAIL:
        question = f"{provider.rules.title} needs the payer's email address. What is yours?"
        given = terminal.ask(question, "Give --email.") if terminal else _EXAMPLE_EMAIL
    elif not given:
        return ""
    try:
        validate_email(given.strip())
    except ValidationError:
        raise Stop(f"--email: {given!r} is not an email address.") from None
    return given.strip()


def confirm_the_most(plan: Plan, terminal: Terminal) -> None:
    most = major_units(plan.most, plan.currency)
    terminal.say(
        "This is a live key, so the money is real. If each repeat moves money again, and the "
        f"provider takes each amount for {WRONG_UNIT} times more, the most that can move is "
        f"{most} {plan.currency}, in and out together. The provider's fees come on top."
    )
    typed = terminal.ask(f"Type {most} to go on.")
    with suppress(InvalidOperation):
        figure = "".join(typed.upper().removesuffix(plan.currency).split())
        if most in (Decimal(figure.replace(",", ".")), Decimal(figure.replace(",", ""))):
            return
    raise Stop(f"That is not {most}, so nothing was moved.")


def _payable(provider: Provider, typed: Mapping[str, str], currency: str) -> dict[str, str]:
    destination = provider.clean_destination(typed)
    provider.check_payable(destination, currency)
    return destination


def _example(provider: Provider, currency: str) -> dict[str, str]:
    examples = provider.rules.example_destinations if currency in provider.rules.payouts else {}
    for country in sorted(examples, key=lambda code: code not in countries_using(currency)):
        with suppress(BadDestination):
            return _payable(provider, examples[country], currency)
    return {}


def _typed(provider: Provider, terminal: Terminal) -> dict[str, str]:
    terminal.say("The payout goes to an account of your own. Leave this empty to make no payout.")
    typed: dict[str, str] = {}
    for field in provider.rules.destination:
        question = f"{field.label.en}{'' if field.required else ' (optional)'}? {field.hint.en}"
        if answer := terminal.ask(question, "Give --destination, or --no-payout."):
            typed[field.name] = answer
        elif field.required and not typed:
            break
    return typed


def _parsed(given: Sequence[str]) -> dict[str, str]:
    """Each is FIELD=VALUE, or the JSON object that the API takes."""
    typed: dict[str, str] = {}
    for text in map(str.strip, given):
        try:
            name, value = ("", "") if text.startswith("{") else text.split("=", 1)
            typed |= {name.strip(): value} if name else json.loads(text)
        except ValueError:
            raise Stop(f"--destination takes FIELD=VALUE or a JSON object, not {text!r}.") from None
    return typed
