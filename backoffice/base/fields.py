"""What several forms ask for: a day, a period and a reason."""

from django import forms
from django.utils.translation import gettext_lazy as _


class DayField(forms.DateField):
    widget = forms.DateInput({"type": "date"}, format="%Y-%m-%d")
    input_formats = ("%Y-%m-%d", "%d/%m/%Y")
    default_error_messages = {"invalid": _("Write a day that exists, like 2027-01-31.")}


def check_period(form: forms.Form, first: str, last: str) -> bool:
    """False, with an error on the field `last`, if its day is before that of the field `first`."""
    first_day, last_day = form.cleaned_data.get(first), form.cleaned_data.get(last)
    if first_day and last_day and last_day < first_day:
        form.add_error(last, _("The last day is before the first."))
        return False
    return True


def reason_field(*, required: bool, widget: forms.Widget | None = None) -> forms.CharField:
    return forms.CharField(
        label=_("Why?") if required else _("Why? (optional)"),
        help_text=_("It is kept in the history, with your name."),
        required=required,
        max_length=500,
        widget=widget or forms.Textarea({"rows": 2}),
    )
