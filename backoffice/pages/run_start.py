"""Starting a payout run by hand: its terms, then its preview, then the button."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect
from django.utils.http import urlencode
from django.utils.text import capfirst
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from backoffice.access.rights import Right
from backoffice.base.actions import Action, stale
from backoffice.base.amounts import AmountField
from backoffice.base.display import address_of, link, list_address, money, number, provider_title
from backoffice.base.records import PAGE_SIZE
from backoffice.base.tables import Table
from backoffice.base.wording import words
from backoffice.pages.holds import holds
from backoffice.pages.paying import as_typed, description_field
from backoffice.pages.transfers import destination_text
from payments.models import Merchant, PayoutRun, RunLine
from payments.money import DIGITS
from payments.services.actions.runs.making import staff_run_reference, start_run
from payments.services.actions.runs.preview import Preview, preview_page, preview_run
from payments.services.actions.runs.progress import Tally
from payments.services.base.history import note
from payments.services.dispatch import Funding

_TERMS = ("merchant", "currency", "minimum", "description")


def terms_fields(typed: Mapping[str, Any]) -> dict[str, forms.Field]:
    """`typed` is what the form was sent, whose currency says how to read the minimum."""
    merchants = Merchant.objects.order_by("name")
    currencies = {"": "", **{code: code for code in sorted(DIGITS)}}
    return {
        "merchant": forms.ModelChoiceField(
            merchants, label=capfirst(_("merchant")), empty_label=None
        ),
        "currency": forms.ChoiceField(label=_("Currency"), choices=currencies),
        "minimum": minimum_field(typed.get("currency", "")),
        "description": description_field(),
    }


def minimum_field(currency: str, initial: int = 0) -> forms.Field:
    options: dict[str, Any] = {
        "label": _("Minimum (optional)"),
        "help_text": _("A smaller balance waits for a later run."),
        "required": False,
        "initial": as_typed(initial, currency) if initial else "",
    }
    return AmountField(currency, **options) if currency in DIGITS else forms.CharField(**options)


def reason_text(reason: str) -> object:
    return RunLine.Reason(reason).label if reason else "–"


def left_out_table(groups: Mapping[str, Tally], currency: str, more: str = "") -> Table:
    return Table(
        _("Left out"),
        [_("Why"), capfirst(_("sellers")), _("Their balances")],
        [
            [reason_text(reason), number(each.count), money(each.amount, currency)]
            for reason, each in groups.items()
        ],
        more,
        _("See who is left out"),
    )


class StartRun(Action[None]):
    name = "start_run"
    title = _("Start a payout run")
    right = Right.MOVE_MONEY
    is_grave = True
    noted_as = "staff.start_run"
    template = "backoffice/run_preview.html"

    @property
    def way_back(self) -> str:
        return list_address(PayoutRun)

    @cached_property
    def terms_form(self) -> forms.Form:
        query = self.request.GET
        form = forms.Form(query if "merchant" in query else None, label_suffix="")
        form.fields.update(terms_fields(query))
        return form

    @property
    def terms(self) -> tuple[Merchant, str, int]:
        values = self.terms_form.cleaned_data
        return values["merchant"], values["currency"], values["minimum"]

    def respond(self) -> HttpResponse:
        query, render = self.request.GET, self.admin.render
        if not self.terms_form.is_valid():
            form = self.terms_form
            return render(self.request, "backoffice/run_terms.html", title=self.title, form=form)
        if self.request.method != "POST":
            if "after" in query:
                template = "backoffice/run_sellers.html"
                return render(self.request, template, title=self.title, action=self)
            if "seen" not in query:
                return redirect(self.address(seen=self._standing()))
        return super().respond()

    def address(self, **more: str) -> str:
        terms = {name: self.request.GET.get(name, "") for name in _TERMS}
        return f"{self.request.path}?{urlencode(terms | more)}"

    def state(self) -> object:
        merchant, currency, _minimum = self.terms
        return PayoutRun.objects.filter(merchant=merchant, currency=currency).count()

    @cached_property
    def preview(self) -> Preview:
        return preview_run(*self.terms)

    def consequences(self) -> list[str]:
        merchant, currency, _minimum = self.terms
        paid = self.preview.paid
        line = gettext(
            "As things stand, %(merchant)s pays %(amount)s in all. Sellers paid: %(count)s."
        )
        amount = money(paid.amount, currency)
        return [
            line % {"merchant": merchant, "amount": amount, "count": number(paid.count)},
            gettext(
                "Each seller who is paid in runs gets the balance that is available when the run "
                "comes to them. This cannot be undone."
            ),
            *filter(None, map(self._warning, self.preview.accounts)),
            *holds(),
        ]

    def _warning(self, need: Funding) -> str:
        names = {"provider": provider_title(need.provider)}
        if need.shortfall is None:
            line = gettext("The balance at %(provider)s could not be read. %(cause)s")
            return line % {**names, "cause": words(need.unread)}
        line = gettext(
            "%(provider)s is short of %(amount)s. What it cannot cover waits for a top-up."
        )
        amount = money(need.shortfall, self.terms[1])
        return line % {**names, "amount": amount} if need.shortfall else ""

    def totals(self) -> list[Table]:
        currency = self.terms[1]

        def known(amount: int | None) -> str:
            return gettext("Not read") if amount is None else money(amount, currency)

        headers = [_("Provider"), capfirst(_("sellers")), _("This run needs")]
        headers += [_("Already waiting to leave"), _("Expected fees"), _("Balance"), _("Short of")]
        rows = [
            [
                *(provider_title(need.provider), number(need.count)),
                *map(known, (need.amount, need.waiting, need.fees, need.balance, need.shortfall)),
            ]
            for need in self.preview.accounts
        ]
        return [
            Table(_("Accounts"), headers, rows),
            left_out_table(self.preview.left_out, currency, self.address(after="", left_out="1")),
        ]

    def sellers(self) -> Table:
        query, currency = self.request.GET, self.terms[1]
        only = {"left_out": "1"} if query.get("left_out") else {}
        after = query.get("after", "").replace("\0", "")
        page, last = preview_page(
            *self.terms, limit=PAGE_SIZE, after=after, left_out=True if only else None
        )
        headers = [_("Seller"), capfirst(_("destination")), capfirst(_("available"))]
        rows = [
            [
                *(link(each.seller), destination_text(each.seller)),
                money(each.available, currency),
                money(each.amount, currency) if each.amount else _("Left out"),
                reason_text(each.reason),
            ]
            for each in page
        ]
        return Table(
            capfirst(_("sellers")),
            [*headers, _("Gets"), _("Why")],
            rows,
            last and self.address(after=last, **only),
        )

    def perform(self, reason: str, values: dict[str, Any]) -> HttpResponse:
        merchant, currency, minimum = self.terms
        run, created = start_run(
            merchant,
            reference=staff_run_reference(merchant, currency),
            currency=currency,
            minimum=minimum,
            description=self.terms_form.cleaned_data["description"],
            source=self.by,
        )
        if not created:
            raise stale()
        note(self.noted_as, subject_id=run.id, order_id=None, source=self.by, detail=reason)
        messages.success(self.request, " ".join([gettext("The run has started."), *holds()]))
        return redirect(address_of(run))
