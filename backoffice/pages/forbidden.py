"""The 403 page: which role the page needs, and the way back."""

from typing import Any

from django.apps import apps
from django.contrib import admin
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.utils.translation import gettext as _

from backoffice.access.rights import MissingRight
from backoffice.access.roles import ROLE_NAMES, least_role


def forbidden(request: HttpRequest, denial: PermissionDenied) -> HttpResponse:
    needed = {denial.right.value} if isinstance(denial, MissingRight) else set()
    pages, name = _page_asked_for(request)
    action, way_back = None, ""
    if pages:
        offers = (*getattr(pages, "offers", ()), *getattr(pages, "list_offers", ()))
        action = next((action for action in offers if action.name == name), None)
        needed |= {f"view_{pages.opts.model_name}", *([action.right] if action else [])}
        way_back = _way_back(request, pages) if pages.has_view_permission(request) else ""

    names = {"role": ROLE_NAMES[least_role(needed)], "action": action and action.title}
    if name == "delete":
        cause = _("Nobody can delete this, whatever their role.")
    elif action:
        cause = _("“%(action)s” needs the %(role)s role.") % names
    else:
        cause = _("This page needs the %(role)s role.") % names
    user: Any = request.user
    held = [str(ROLE_NAMES.get(group.name, group.name)) for group in user.groups.order_by("id")]
    context = {
        "title": _("Not allowed"),
        "cause": cause,
        "held": ", ".join(held),
        "may_ask": name != "delete",
        "way_back": way_back,
    }
    context |= admin.site.each_context(request)
    return render(request, "backoffice/forbidden.html", context, status=403)


def _page_asked_for(request: HttpRequest) -> tuple[Any, str]:
    """A record's pages are named "<app>_<model>_<page>"."""
    asked = request.resolver_match.url_name or "" if request.resolver_match else ""
    for model in filter(admin.site.is_registered, apps.get_models()):
        start = f"{model._meta.app_label}_{model._meta.model_name}_"
        if asked.startswith(start):
            return admin.site.get_model_admin(model), asked.removeprefix(start)
    return None, asked


def _way_back(request: HttpRequest, pages: Any) -> str:
    start = f"admin:{pages.opts.app_label}_{pages.opts.model_name}"
    pk = request.resolver_match and request.resolver_match.kwargs.get("pk")
    return reverse(f"{start}_change", args=[pk]) if pk else reverse(f"{start}_changelist")
