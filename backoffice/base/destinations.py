"""A destination on a page and in a form, under the labels that its adapter declares."""

from collections.abc import Mapping

from django import forms
from django.utils.translation import get_language, gettext

from backoffice.base.display import provider_title
from backoffice.base.secrecy import safe_text
from payments.providers.destinations import Field
from payments.providers.registry import account_names, rules_of


def destination_in_words(provider: str, destination: Mapping[str, str]) -> str:
    """Its values in the order of the form. PostgreSQL keeps no order."""
    values = (value for _, value in _labelled(provider, destination))
    return safe_text(" · ".join([provider_title(provider), *values]))


def labelled_destination(provider: str, destination: Mapping[str, str]) -> str:
    line = gettext("%(label)s: %(value)s")
    pairs = _labelled(provider, destination)
    return safe_text(" · ".join(line % {"label": label, "value": value} for label, value in pairs))


def destination_fields(provider: str, initial: Mapping[str, str]) -> dict[str, forms.Field]:
    fields = rules_of(provider).destination
    return {field.name: _form_field(field, initial.get(field.name, "")) for field in fields}


def _labelled(provider: str, destination: Mapping[str, str]) -> list[tuple[str, str]]:
    """An older release may have stored a field that is no longer declared."""
    language = get_language() or "en"
    # A payout that was made by hand is at no provider.
    fields = rules_of(provider).destination if provider in account_names() else ()
    labels = {field.name: field.label.in_language(language) for field in fields}
    labels |= {name: name for name in destination if name not in labels}
    return [
        (label, str(destination[name])) for name, label in labels.items() if name in destination
    ]


def _form_field(field: Field, initial: str) -> forms.Field:
    language = get_language() or "en"
    choices = [("", "–"), *((choice, choice) for choice in field.choices)]
    return forms.CharField(
        label=field.label.in_language(language),
        help_text=field.hint.in_language(language),
        required=field.required,
        initial=initial,
        max_length=200,
        widget=forms.Select(choices=choices) if field.choices else None,
    )
