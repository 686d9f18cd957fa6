"""Staff accounts. Only a superuser manages them, so that nobody can raise their own rights."""

from typing import Any

from django import forms
from django.contrib import admin
from django.contrib.auth.admin import UserAdmin
from django.contrib.auth.models import Group, User
from django.db.models import Exists, OuterRef, QuerySet
from django.http import HttpRequest
from django.urls import URLPattern
from django.utils.html import format_html_join
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _
from django_otp.plugins.otp_totp.models import TOTPDevice
from unfold.admin import ModelAdmin
from unfold.forms import AdminPasswordChangeForm, UserChangeForm, UserCreationForm
from unfold.widgets import UnfoldAdminCheckboxSelectMultipleWidget

from backoffice.access.rights import Right
from backoffice.access.second_factor import note_account, reset_sign_in
from backoffice.base.actions import Action
from backoffice.base.display import address_of, moment
from backoffice.base.records import RecordAdmin

ROLE_TITLES = {
    "viewer": _("Viewer: reads everything but the ledger"),
    "operator": _("Operator: also takes every action that moves no money"),
    "finance": _("Finance: also refunds, pays, decides and reads the ledger"),
}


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


class _Accounts(RecordAdmin):
    """Gives accounts the same confirmation page as every other record."""

    list_display = ("username", "email")
    offers = (ResetSignIn,)

    def subject_id(self, row: User) -> str:
        return f"user:{row.pk}"


class _Roles(forms.ModelMultipleChoiceField):  # type: ignore[type-arg]
    def label_from_instance(self, obj: Any) -> str:
        return str(ROLE_TITLES.get(obj.name, obj.name))


class StaffAdmin(UserAdmin, ModelAdmin):  # type: ignore[misc,type-arg]
    form = UserChangeForm
    add_form = UserCreationForm
    change_password_form = AdminPasswordChangeForm
    list_display = ("username", "email", "roles", "is_superuser", "is_active", "has_phone")
    list_filter = ()
    filter_horizontal = ()
    actions = None
    add_fieldsets = ((None, {"fields": ("username", "email", "password1", "password2", "groups")}),)
    fieldsets = (
        (None, {"fields": ("username", "sign_in", "last_sign_in")}),
        (None, {"fields": ("first_name", "last_name", "email")}),
        (None, {"fields": ("groups", "is_superuser", "is_active")}),
    )

    def get_readonly_fields(self, request: HttpRequest, obj: Any = None) -> list[str]:
        # The history names people by username. And the last superuser cannot shut themselves out.
        own = ["is_superuser", "is_active"] if obj == request.user else []
        return ["username", "sign_in", "last_sign_in", *own] if obj else []

    def get_queryset(self, request: HttpRequest) -> QuerySet[User]:
        phone = Exists(TOTPDevice.objects.filter(user=OuterRef("pk"), confirmed=True))
        return User.objects.annotate(has_phone=phone).prefetch_related("groups")

    def formfield_for_manytomany(self, db_field: Any, request: HttpRequest, **kwargs: Any) -> Any:
        widget = UnfoldAdminCheckboxSelectMultipleWidget
        return _Roles(Group.objects.order_by("id"), label=_("Roles"), required=False, widget=widget)

    def save_model(self, request: HttpRequest, obj: Any, form: Any, change: bool) -> None:
        obj.is_staff = True
        super().save_model(request, obj, form, change)

    def save_related(self, request: HttpRequest, form: Any, formsets: Any, change: bool) -> None:
        super().save_related(request, form, formsets, change)
        user = form.instance
        rights = [*Group.objects.filter(user=user).values_list("name", flat=True)]
        rights += [name for name in ("is_superuser", "is_active") if getattr(user, name)]
        note_account("account", user, by=request.user.get_username(), detail=", ".join(rights))

    @admin.display(description=_("Roles"))
    def roles(self, user: User) -> str:
        return ", ".join(group.name for group in user.groups.all())

    @admin.display(description=_("Second factor"), boolean=True)
    def has_phone(self, user: Any) -> bool:
        return bool(user.has_phone)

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
        *_pages, reset = _Accounts(User, self.admin_site).get_urls()
        return [reset, *super().get_urls()]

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
