"""Django's forms for an account, each with a reason, and the changes that they make."""

from collections.abc import Iterator
from typing import Any

from django import forms
from django.contrib.auth.models import Group
from django.utils.translation import gettext_lazy as _
from unfold.forms import AdminPasswordChangeForm, UserChangeForm, UserCreationForm
from unfold.widgets import UnfoldAdminCheckboxSelectMultipleWidget, UnfoldAdminTextInputWidget

from backoffice.access.roles import ROLES
from backoffice.base.fields import reason_field

ROLE_TITLES = {
    "viewer": _("Viewer: reads everything but the ledger"),
    "operator": _("Operator: also takes every action that moves no money"),
    "finance": _("Finance: also refunds, pays, decides and reads the ledger"),
}


class Roles(forms.ModelMultipleChoiceField):  # type: ignore[type-arg]
    def __init__(self) -> None:
        widget = UnfoldAdminCheckboxSelectMultipleWidget
        roles = Group.objects.order_by("id")
        super().__init__(roles, label=_("Roles"), required=False, widget=widget)

    def label_from_instance(self, obj: Any) -> str:
        return str(ROLE_TITLES.get(obj.name, obj.name))


def _reason() -> forms.CharField:
    return reason_field(required=False, widget=UnfoldAdminTextInputWidget())


class AddForm(UserCreationForm):  # type: ignore[misc]
    reason = _reason()

    def changes(self) -> Iterator[str]:
        yield "add_account"
        yield from _role_changes(self)


class ChangeForm(UserChangeForm):  # type: ignore[misc]
    reason = _reason()

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        # One switch stands for both of Django's, since every account here is for staff.
        self.initial["is_active"] = self.instance.is_active and self.instance.is_staff
        for field in self.fields.values():
            # On Back, a browser would put the old ticks into a page that is otherwise new.
            field.widget.attrs["autocomplete"] = "off"

    def changes(self) -> Iterator[str]:
        changed, user = set(self.changed_data), self.instance
        if changed & {"first_name", "last_name", "email"}:
            yield "edit_account"
        yield from _role_changes(self)
        if "is_superuser" in changed:
            yield "grant_administrator" if user.is_superuser else "revoke_administrator"
        if "is_active" in changed:
            yield "reactivate" if user.is_active else "deactivate"


class PasswordForm(AdminPasswordChangeForm):  # type: ignore[misc]
    reason = _reason()

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        # There is no other way to sign in. An account is shut by deactivating it.
        self.fields.pop("usable_password", None)
        self.label_suffix = ""


def _role_changes(form: forms.BaseForm) -> Iterator[str]:
    before = {group.name for group in form.initial.get("groups", ())}
    after = {group.name for group in form.cleaned_data["groups"]}
    for role in ROLES:
        if (role in before) != (role in after):
            yield f"grant_{role}" if role in after else f"revoke_{role}"
