"""The import of sellers: a file, its preview, then a confirmation that carries the file back."""

from base64 import urlsafe_b64decode, urlsafe_b64encode
from typing import Any

from django import forms
from django.contrib import messages
from django.db import OperationalError
from django.http import HttpRequest, HttpResponseBase
from django.shortcuts import redirect
from django.utils.text import capfirst
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from backoffice.access.rights import Right, require_right
from backoffice.base import display, spreadsheet
from backoffice.base.records import RecordAdmin
from backoffice.base.refusals import DATABASE_BUSY
from backoffice.base.tables import Table
from backoffice.importing import preview
from backoffice.importing.columns import columns
from backoffice.importing.faults import BadFile
from backoffice.importing.plan import Outdated, carry_out, plan_import
from backoffice.importing.sheet import MAX_BYTES, MAX_KILOBYTES, MAX_ROWS
from payments.models import Merchant, Seller
from payments.providers.registry import enabled_providers

TITLE = gettext_lazy("Import sellers")
# One file can name a destination and send money to it, which no other role can do.
RIGHT = Right.ADMINISTER


class Upload(forms.Form):
    def __init__(self, request: HttpRequest) -> None:
        posted = request.method == "POST"
        data, files = (request.POST, request.FILES) if posted else (None, None)
        super().__init__(data, files, label_suffix="")
        merchants = Merchant.objects.order_by("name")
        self.fields["merchant"] = forms.ModelChoiceField(
            merchants, label=capfirst(_("merchant")), empty_label=""
        )
        if len(merchants) == 1:
            self.initial["merchant"] = merchants[0]
        limits = {"rows": display.number(MAX_ROWS), "size": MAX_KILOBYTES}
        self.fields["file"] = forms.FileField(
            label=_("CSV file"),
            help_text=_("Up to %(rows)s rows and %(size)s kB.") % limits,
            allow_empty_file=True,
            required="previewed" not in self.data,
        )

    def contents(self) -> bytes:
        if file := self.cleaned_data["file"]:
            return bytes(file.read(MAX_BYTES + 1))
        try:
            return urlsafe_b64decode(self.data.get("contents", ""))
        except ValueError:
            return b""


def import_page(pages: RecordAdmin, request: HttpRequest) -> HttpResponseBase:
    require_right(request, RIGHT)
    wanted = columns(enabled_providers())
    if "template" in request.GET:
        return spreadsheet.attachment("sellers.csv", iter([[[each.heading for each in wanted]]]))
    form = Upload(request)
    context: dict[str, Any] = {"title": TITLE, "way_back": display.list_address(Seller)}
    if form.is_valid():
        merchant, data = form.cleaned_data["merchant"], form.contents()
        try:
            if "previewed" in request.POST and _confirm(request, merchant, data):
                return redirect(context["way_back"])
            plan = plan_import(merchant, data)
        except BadFile as error:
            context["faults"] = error.lines
        else:
            return pages.render(
                request,
                "backoffice/import_preview.html",
                plan=plan,
                contents=urlsafe_b64encode(data).decode(),
                summary=preview.summary(plan),
                tables=preview.tables(plan),
                **context,
            )
    rows = [[each.heading, each.hint] for each in wanted]
    table = Table(_("The file's columns"), [_("Heading"), _("Contents")], rows)
    return pages.render(request, "backoffice/import.html", form=form, table=table, **context)


def _confirm(request: HttpRequest, merchant: Merchant, data: bytes) -> bool:
    try:
        news = carry_out(merchant, data, request.POST["previewed"], request.user.get_username())
    except Outdated:
        warning = _(
            "Things have changed since the preview, so nothing was imported. Check it again."
        )
    except OperationalError:
        warning = str(DATABASE_BUSY)
    else:
        messages.success(request, news)
        return True
    messages.warning(request, warning)
    return False
