"""Staff accounts. Only a superuser manages them, so that nobody can raise their own rights."""

from collections.abc import Callable
from functools import partial
from typing import Any, cast

from django.contrib import admin, messages
from django.contrib.admin.utils import unquote
from django.contrib.auth.admin import UserAdmin
from django.contrib.auth.models import User
from django.core.exceptions import PermissionDenied
from django.db import transaction
from django.db.models import Exists, OuterRef, QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.template.response import TemplateResponse
from django.urls import URLPattern, reverse
from django.utils.html import format_html, format_html_join
from django.utils.http import urlencode
from django.utils.text import capfirst
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _
from django_otp.plugins.otp_totp.models import TOTPDevice
from unfold.admin import ModelAdmin

from backoffice.access import accounts
from backoffice.access.rights import Right
from backoffice.access.roles import ROLE_NAMES
from backoffice.access.second_factor import reset_sign_in
from backoffice.access.sessions import count_sign_outs
from backoffice.base.actions import Action
from backoffice.base.display import address_of, badge, link, list_address, moment
from backoffice.base.paging import Rows
from backoffice.base.records import RecordAdmin
from backoffice.base.refusals import STALE_PAGE
from backoffice.base.tables import Button, Table
from backoffice.pages.staff_forms import AddForm, ChangeForm, PasswordForm, Roles
from payments.services.base import references
from payments.services.base.locks import lock_name


class ResetSignIn(Action[User]):
    name = "reset_sign_in"
    title = _("Reset the second factor")
    right = Right.ADMINISTER
    is_grave = True

    def consequences(self) -> list[str]:
        return [
            gettext(
                "Their phone stops working, their sessions end, and any lock-out is lifted. "
                "Whoever next signs in with their password sets up a new phone, so be sure who "
                "is asking."
            )
        ]

    def perform(self, reason: str, values: dict[str, Any]) -> str:
        reset_sign_in(self.row)
        return gettext("They set up a new phone at their next sign-in.")


class Unlock(Action[Any]):
    name = "unlock"
    title = _("Lift the lock-out")
    right = Right.ADMINISTER

    def is_offered(self) -> bool:
        return self.row.locked_until is not None

    def consequences(self) -> list[str]:
        return [
            gettext(
                "They can sign in again at once, with the same password and phone. If the wrong "
                "tries were not theirs, set a new password instead."
            )
        ]

    def perform(self, reason: str, values: dict[str, Any]) -> str:
        accounts.lift_lock_out(self.row)
        return gettext("The lock-out is lifted.")


class Accounts(RecordAdmin):
    """Gives accounts the same confirmation page as every other record."""

    list_display = ("username", "email")
    offers = (ResetSignIn, Unlock)

    @property
    def singular(self) -> str:
        return gettext("account")

    def get_queryset(self, request: HttpRequest) -> Rows:
        return accounts.with_lock_outs(User.objects.all())

    def subject_id(self, row: User) -> str:
        return accounts.subject_of(row)


class StaffAdmin(UserAdmin, ModelAdmin):  # type: ignore[misc,type-arg]
    form = ChangeForm
    add_form = AddForm
    change_password_form = PasswordForm
    change_form_before_template = "backoffice/_account.html"
    change_user_password_template = "backoffice/password.html"
    filter_horizontal = ()
    offers = Accounts.offers
    add_fieldsets = (
        (None, {"fields": ("username", "email", "password1", "password2", "groups", "reason")}),
    )
    fieldsets = (
        (None, {"fields": ("username", "sign_in", "lock_out", "last_sign_in")}),
        (None, {"fields": ("first_name", "last_name", "email")}),
        (None, {"fields": ("groups", "is_superuser", "is_active", "reason")}),
    )

    def get_readonly_fields(self, request: HttpRequest, obj: Any = None) -> list[str]:
        # The history names people by username. And the last superuser cannot shut themselves out.
        own = ["is_superuser", "is_active"] if obj == request.user else []
        return ["username", "sign_in", "lock_out", "last_sign_in", *own] if obj else []

    def get_queryset(self, request: HttpRequest) -> QuerySet[User]:
        phone = Exists(TOTPDevice.objects.filter(user=OuterRef("pk"), confirmed=True))
        users = User.objects.annotate(has_phone=phone).prefetch_related("groups")
        return accounts.with_lock_outs(users)

    def formfield_for_manytomany(self, db_field: Any, request: HttpRequest, **kwargs: Any) -> Any:
        return Roles()

    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        if not self.has_view_permission(request):
            raise PermissionDenied
        headers = [capfirst(_("account")), _("Email"), _("Roles"), _("Active")]
        rows = [self._cells(user) for user in self.get_queryset(request).order_by("username")]
        return Accounts(User, self.admin_site).render(
            request,
            "backoffice/one_table.html",
            title=_("Staff"),
            buttons=[Button(_("Add an account"), list_address(User, "add"))],
            table=Table("", [*headers, _("Second factor"), _("Lock-out")], rows),
        )

    def _cells(self, user: Any) -> list[object]:
        names = [group.name for group in user.groups.all()]
        names += ["administrator"] if user.is_superuser else []
        lock_out = format_html(
            '<a href="{}">{}</a>', address_of(user, Unlock.name), _("Locked out")
        )
        return [
            link(user, user.username),
            user.email or "–",
            ", ".join(str(ROLE_NAMES.get(name, name)) for name in names) or "–",
            _("Yes") if user.is_active and user.is_staff else badge("failed", _("No")),
            _("Yes") if user.has_phone else _("No"),
            lock_out if user.locked_until else _("No"),
        ]

    @transaction.atomic
    def add_view(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        # The second click of two is then told that the name is taken, and breaks no constraint.
        lock_name("staff:new account")
        return super().add_view(request, extra_context={"title": _("Add an account")})

    def change_view(
        self, request: HttpRequest, object_id: str, *args: Any, **kwargs: Any
    ) -> HttpResponse:
        heading = {"title": capfirst(_("account"))}
        view = partial(super().change_view, request, object_id, extra_context=heading)
        return self._unless_stale(request, object_id, view)

    def user_change_password(
        self, request: HttpRequest, id: str, form_url: str = ""
    ) -> HttpResponse:
        view = partial(super().user_change_password, request, id, form_url)
        return self._unless_stale(request, id, view)

    @transaction.atomic
    def _unless_stale(
        self, request: HttpRequest, pk: str, view: Callable[[], HttpResponse]
    ) -> HttpResponse:
        """Django saves the whole account, so an old page would undo what was changed since."""
        if not self.has_change_permission(request):
            raise PermissionDenied
        user = self.get_object(request, unquote(pk))
        if user is None:
            return view()
        if request.method == "POST":
            _lock(user, request)
        # Before the form reads the account. The other way round, an old form could pass for new.
        seen = _standing(user.pk)
        if request.method == "POST" and request.POST.get("seen") != seen:
            messages.warning(request, str(STALE_PAGE))
            return redirect(address_of(user))
        response = view()
        if isinstance(response, TemplateResponse):
            response.context_data = {**(response.context_data or {}), "seen": seen}
        return response

    def save_model(self, request: HttpRequest, obj: Any, form: Any, change: bool) -> None:
        obj.is_staff |= obj.is_active
        super().save_model(request, obj, form, change)

    def construct_change_message(
        self, request: HttpRequest, form: Any, formsets: Any, add: bool = False
    ) -> Any:
        """Django hands the result to `log_addition` or `log_change`, once the form is saved."""
        return form

    def log_addition(self, request: HttpRequest, obj: Any, message: Any) -> Any:
        self.log_change(request, obj, message)

    def log_change(self, request: HttpRequest, obj: Any, message: Any) -> Any:
        """Our history stands in for Django's log, which keeps no reason."""
        form, by = message, request.user.get_username()
        reason = form.cleaned_data["reason"]
        if isinstance(form, PasswordForm):
            accounts.after_new_password(obj, by=by, reason=reason)
            return
        for change in form.changes():
            accounts.note_account(change, obj, by=by, reason=reason)

    def history_view(
        self, request: HttpRequest, object_id: str, extra_context: Any = None
    ) -> HttpResponse:
        return redirect(f"{reverse('audit')}?{urlencode({'about': f'user:{object_id}'})}")

    @admin.display(description=_("Lock-out"))
    def lock_out(self, user: Any) -> str:
        if user.locked_until is None:
            return gettext("No")
        return format_html(
            '<div class="po"><p><span class="po-error">{} {}</span></p>'
            '<p><a class="po-button" href="{}">{}</a></p></div>',
            _("Locked out until"),
            moment(user.locked_until),
            address_of(user, Unlock.name),
            Unlock.title,
        )

    @admin.display(description=_("Last sign-in"))
    def last_sign_in(self, user: User) -> str:
        return moment(user.last_login) if user.last_login else "–"

    @admin.display(description=_("Sign-in"))
    def sign_in(self, user: User) -> str:
        links = [
            (address_of(user, "password_change"), _("Set a new password")),
            (address_of(user, ResetSignIn.name), ResetSignIn.title),
        ]
        return format_html_join(" · ", '<a class="po-link" href="{}">{}</a>', links)

    def get_urls(self) -> list[URLPattern]:
        names = [f"auth_user_{action.name}" for action in self.offers]
        actions = [url for url in Accounts(User, self.admin_site).get_urls() if url.name in names]
        return [*actions, *super().get_urls()]

    def has_module_permission(self, request: HttpRequest) -> bool:
        return bool(request.user.is_superuser)

    def has_view_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return self.has_module_permission(request)

    def has_add_permission(self, request: HttpRequest) -> bool:
        return self.has_module_permission(request)

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return self.has_module_permission(request)

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False


def _lock(user: User, request: HttpRequest) -> None:
    """The asker's account too, or two administrators could shut each other out at once."""
    asker_id = cast(User, request.user).pk
    both = User.objects.filter(pk__in=[user.pk, asker_id]).order_by("pk")
    asker = {row.pk: row for row in both.select_for_update(no_key=True)}[asker_id]
    if not (asker.is_active and asker.is_staff and asker.is_superuser):
        request.user = asker
        raise PermissionDenied


def _standing(pk: int) -> str:
    shown = ("first_name", "last_name", "email", "is_active", "is_staff", "is_superuser", "groups")
    rows = User.objects.filter(pk=pk).order_by("groups").values_list("password", *shown)
    return references.digest(list(rows), count_sign_outs(pk))[:16]
