"""Payment links: an order that staff create, for a shop with no code, and its link to hand out.

The form's address carries a random `draft`, which makes one order at most. A double click and the
Back button bring the same draft again, and lead to the order that it made.
"""

import re
import secrets
from dataclasses import dataclass
from urllib.parse import quote

import segno
from django.contrib import messages
from django.db import OperationalError, transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy
from django.views.decorators.http import require_http_methods

from backoffice.access.rights import Right, has_right, require_right
from backoffice.base.display import address_of, list_address, money
from backoffice.base.refusals import DATABASE_BUSY, STALE_PAGE, explain
from backoffice.navigation import record_admin
from backoffice.pages.payment_link_form import LinkForm, why_unpayable
from payments.models import History, Order
from payments.page.offers import offers_for
from payments.page.standing import Returned, standing_of
from payments.phones import dialable
from payments.services.actions.orders import create_order
from payments.services.base import references
from payments.services.base.errors import Invalid, Refusal
from payments.services.base.history import note
from payments.services.base.locks import lock_name

TITLE = gettext_lazy("New payment link")
RIGHT = Right.OPERATE
_NOTED_AS = "staff.create_link"


@dataclass(frozen=True)
class Sharing:
    url: str
    whatsapp_url: str
    qr_code: str


def sharing_of(request: HttpRequest, order: Order) -> Sharing | None:
    """The link of an order that staff made. That of any other order is its shop's secret."""
    if not (has_right(request, RIGHT) and order.history.filter(what=_NOTED_AS).exists()):
        return None
    if standing_of(order, Returned.NEVER).state not in ("payable", "started"):
        return None
    message = _("To pay %(amount)s to %(merchant)s, open this link: %(link)s") % {
        "amount": money(order.amount, order.currency),
        "merchant": order.merchant.name,
        "link": order.pay_url,
    }
    text = "\n".join(filter(None, [order.description, message]))
    # With no number that is sure, WhatsApp asks whom to send it to.
    number = dialable(order.customer_phone).removeprefix("+")
    return Sharing(
        url=order.pay_url,
        whatsapp_url=f"https://wa.me/{number}?text={quote(text, safe='')}",
        qr_code=segno.make_qr(order.pay_url).png_data_uri(scale=10),
    )


@require_http_methods(["GET", "HEAD", "POST"])
def new_link(request: HttpRequest) -> HttpResponse:
    require_right(request, RIGHT)
    draft, posted = request.GET.get("draft", ""), request.method == "POST"
    if not re.fullmatch("[0-9a-f]{32}", draft):
        if posted:
            messages.warning(request, str(STALE_PAGE))
        return redirect(f"{request.path}?draft={secrets.token_hex(16)}")
    form = LinkForm(request.POST if posted else None, f"LINK-{_short_name(draft)}")
    try:
        if response := _answer(request, form, f"draft:{draft}"):
            return response
    except OperationalError:
        if not posted:
            raise
        form.add_error(None, str(DATABASE_BUSY))
    return record_admin(Order).render(
        request, "backoffice/new_link.html", title=TITLE, form=form, way_back=list_address(Order)
    )


def _short_name(draft: str) -> str:
    return references.digest(draft)[:10].upper()


@transaction.atomic
def _answer(request: HttpRequest, form: LinkForm, subject_id: str) -> HttpResponse | None:
    # Of two submits at once, the second waits here, then finds the first one's line.
    lock_name(subject_id)
    if line := History.objects.filter(subject_id=subject_id).first():
        again = _(
            "That form has already made this order, so nothing more was done. "
            "For another order, start a new payment link."
        )
        messages.warning(request, again)
        return redirect(reverse("admin:payments_order_change", args=[line.order_id]))
    if not (form.is_valid() and (order := _create(form))):
        return None
    note(_NOTED_AS, subject_id=subject_id, order_id=order.id, source=request.user.get_username())
    messages.success(request, _("The order is created."))
    return redirect(address_of(order))


@transaction.atomic
def _create(form: LinkForm) -> Order | None:
    """The new order. If there is none, the form says why, and nothing is kept."""
    taken = _("This merchant already has an order with this reference.")
    try:
        order, is_new = create_order(form.cleaned_data["merchant"], **form.terms)
    except Refusal as refusal:
        is_taken = refusal.code == "reference_conflict"
        field, cause = ("reference", taken) if is_taken else (None, explain(refusal))
    except Invalid as error:
        field, cause = error.field if error.field in form.fields else None, explain(error)
    else:
        # The payment page's own test, so that no link is made that would show no way to pay.
        if is_new and offers_for(order):
            return order
        field, cause = why_unpayable(order) if is_new else ("reference", taken)
    form.add_error(field, cause)
    transaction.set_rollback(True)
    return None
