"""An action: a page that says what will happen and asks why, then one use-case.

The page's address carries `seen`, a digest of how things stood when it was opened. A second submit,
the Back button and a colleague's stale page all bring an old one, and do nothing.
"""

from contextlib import nullcontext
from typing import TYPE_CHECKING, Any, ClassVar, Generic, TypeVar

from django import forms
from django.contrib import messages
from django.db import OperationalError, transaction
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.utils.translation import gettext as _

from backoffice.access.rights import Right
from backoffice.base.display import address_of, moment_text
from backoffice.base.fields import reason_field
from backoffice.base.refusals import DATABASE_BUSY, STALE_PAGE, explain
from backoffice.base.wording import actor_name
from payments.models import History
from payments.models.journal import AUDITED
from payments.providers.interface import Unavailable
from payments.services.base import references
from payments.services.base.errors import Invalid, Refusal
from payments.services.base.history import note
from payments.services.base.locks import lock_name

if TYPE_CHECKING:
    from django.utils.functional import _StrOrPromise as Text

    from backoffice.base.records import RecordAdmin

Row = TypeVar("Row")


def stale() -> Refusal:
    return Refusal("stale_page", "The page is out of date.")


class Action(Generic[Row]):
    name: ClassVar[str]
    title: ClassVar["Text"]
    right: ClassVar[Right]
    # Shown in red: it cannot be undone.
    is_grave: ClassVar[bool] = False
    needs_reason: ClassVar[bool] = True
    # Offered only on the record's own page, not beside its row in a table.
    own_page_only: ClassVar[bool] = False
    # Then it runs with no transaction open.
    calls_provider: ClassVar[bool] = False
    # The history line that the use-case writes itself, if it does.
    noted_as: ClassVar[str] = ""
    template: ClassVar[str] = "backoffice/confirm.html"

    def __init__(self, admin: "RecordAdmin", request: HttpRequest, row: Row) -> None:
        self.admin, self.request, self.row = admin, request, row
        self.by = request.user.get_username()

    def is_offered(self) -> bool:
        """Lists ask this of every row, so it makes no query."""
        return True

    def consequences(self) -> list[str]:
        raise NotImplementedError

    def fields(self) -> dict[str, forms.Field]:
        return {}

    def state(self) -> object:
        """What the page showed that must still be so."""
        return None

    def perform(self, reason: str, values: dict[str, Any]) -> str | HttpResponse:
        """Call the use-case. Returns what to tell the person."""
        raise NotImplementedError

    @property
    def subject_id(self) -> str:
        return self.admin.subject_id(self.row)

    @property
    def order_id(self) -> str | None:
        return self.admin.order_id(self.row)

    @property
    def way_back(self) -> str:
        if self.order_id:
            return reverse("admin:payments_order_change", args=[self.order_id])
        row: Any = self.row
        return address_of(row) if row else reverse("admin:index")

    def respond(self) -> HttpResponse:
        seen, posted = self.request.GET.get("seen"), self.request.method == "POST"
        if not self.is_offered():
            return self.warn(self._why_stale())
        if seen is None and not posted:
            return redirect(f"{self.request.path}?seen={self._standing()}")
        if seen != self._standing():
            return self.warn(self._why_stale())
        form = self._form(posted)
        if form.is_valid() and (response := self._submit(form, seen)):
            return response
        # An error in the form may come from a twin of this request that has just acted.
        if posted and seen != self._standing():
            return self.warn(self._why_stale())
        return self.admin.render(
            self.request,
            self.template,
            title=self.title,
            action=self,
            consequences=self.consequences(),
            about=self.row and self.admin.summary(self.row),
            form=form,
        )

    def _form(self, posted: bool) -> forms.Form:
        form = forms.Form(self.request.POST if posted else None, label_suffix="")
        form.fields.update(self.fields())
        form.fields["reason"] = reason_field(required=self.needs_reason)
        return form

    def _submit(self, form: forms.Form, seen: str | None) -> HttpResponse | None:
        values = dict(form.cleaned_data)
        reason = values.pop("reason")
        try:
            with nullcontext() if self.calls_provider else transaction.atomic():
                self._claim(seen, reason)
                outcome = self.perform(reason, values)
        except OperationalError:
            return self.warn(str(DATABASE_BUSY))
        except (Refusal, Invalid, Unavailable) as error:
            if isinstance(error, Refusal) and error.code == "stale_page":
                return self.warn(self._why_stale())
            # Our history line is committed, or a look-up has changed things: this page is spent.
            if self.calls_provider and not (self.noted_as and self._is_still_offered()):
                return self.warn(explain(error))
            field = error.field if isinstance(error, Invalid) else None
            form.add_error(field if field in form.fields else None, explain(error))
            return None
        if isinstance(outcome, HttpResponse):
            return outcome
        messages.success(self.request, outcome)
        return redirect(self.way_back)

    @transaction.atomic(savepoint=False)
    def _claim(self, seen: str | None, reason: str) -> None:
        """Of two submits at once, the second waits here, then finds the first one's line."""
        lock_name(f"staff:{self.subject_id}")
        if seen != self._standing():
            raise stale()
        if not self.noted_as.startswith(AUDITED):
            note(
                f"staff.{self.name}",
                subject_id=self.subject_id,
                order_id=self.order_id,
                source=self.by,
                detail=reason,
            )

    def _is_still_offered(self) -> bool:
        row: Any = self.row
        fresh = row and self.admin.find(self.request, str(row.pk))
        return type(self)(self.admin, self.request, fresh).is_offered()

    def _earlier(self) -> QuerySet[History]:
        what = self.noted_as or f"staff.{self.name}"
        return History.objects.filter(subject_id=self.subject_id, what=what)

    def _standing(self) -> str:
        return references.digest(self._earlier().count(), self.state())[:16]

    def _why_stale(self) -> str:
        last = max(self._earlier(), key=lambda line: line.pk, default=None)
        if last is None:
            return str(STALE_PAGE)
        earlier = _("“%(action)s” was last done by %(who)s on %(when)s.") % {
            "action": self.title,
            "who": actor_name(last.source),
            "when": moment_text(last.created_at),
        }
        return f"{STALE_PAGE} {earlier}"

    def warn(self, message: str) -> HttpResponse:
        """Go back with news that is not a success. `perform` may return this."""
        messages.warning(self.request, message)
        return redirect(self.way_back)
