"""An address for each page of the back-office, worked out from its routes."""

from urllib.parse import urlsplit

from django.apps import apps
from django.test import RequestFactory
from django.urls import URLResolver, get_resolver, reverse

from backoffice.navigation import record_admins
from tests.browser.one_of_each import MONTH

# Columns that tell one kind of row from another, besides those that have choices.
_KINDS = ("kind", "type")


def routes(patterns=None, path="", namespace=""):
    """Each route's name, and the names of its arguments."""
    for each in get_resolver().url_patterns if patterns is None else patterns:
        if isinstance(each, URLResolver):
            inner = f"{each.namespace}:" if each.namespace else namespace
            yield from routes(each.url_patterns, f"{path}{each.pattern}", inner)
        elif each.name and f"{path}{each.pattern}".startswith("admin/"):
            yield namespace + each.name, list(each.pattern.regex.groupindex)


def pages_of(staff, name, arguments):
    """The address and the HTML of this route's page, or of its page for each kind of record."""
    if not arguments or not name.startswith("admin:"):
        addresses = [reverse(name, args=[f"{MONTH:%Y-%m}"] * len(arguments))]
    else:
        model = apps.get_model(*name.removeprefix("admin:").split("_")[:2])
        rows = (
            _one_of_each_kind(model) if name.endswith("_change") else _offering(staff, model, name)
        )
        addresses = (reverse(name, args=[row.pk]) for row in rows)
    for address in addresses:
        response = staff.client.get(address)
        # An action adds `seen` to its address. One that is not offered leads back.
        if response.status_code == 302 and urlsplit(response.url).path == address:
            response = staff.client.get(address := response.url)
        staff.client.cookies.pop("messages", None)
        assert response.status_code in (200, 302), address
        if response.status_code == 200:
            yield address, response.text
            if not name.endswith("_change"):
                return


def _one_of_each_kind(model):
    columns = [f.attname for f in model._meta.fields if f.choices or f.name in _KINDS]

    def kind(row):
        ids = (getattr(row, name, "") for name in ("subject_id", "reference", "caller"))
        return str([*(getattr(row, c) for c in columns), *(str(each)[:3] for each in ids)])

    return {kind(row): row for row in model.objects.order_by("pk")}.values()


def _offering(staff, model, name):
    """The rows that have a button for this action, or all of them if it is no action."""
    request = RequestFactory().get("/admin/")
    request.user = staff.user
    for pages in (pages for pages in record_admins() if pages.model is model):
        for action in pages.offers:
            if name.endswith(f"_{model._meta.model_name}_{action.name}"):
                rows = pages.get_queryset(request)
                return (row for row in rows if action(pages, request, row).is_offered())
    return model.objects.order_by("-pk")
