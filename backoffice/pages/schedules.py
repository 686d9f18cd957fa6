"""The schedules on which payout runs start by themselves."""

from typing import Any

from django import forms
from django.contrib import admin
from django.utils.dates import WEEKDAYS
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from backoffice.access.rights import Right
from backoffice.base.actions import Action
from backoffice.base.display import list_address, moment, moment_text, money
from backoffice.base.records import RecordAdmin
from backoffice.pages.paying import description_field
from backoffice.pages.run_start import minimum_field, terms_fields
from payments.days import business_zone
from payments.models import Merchant, PayoutSchedule
from payments.sentences import Sentence
from payments.services.actions.runs.schedules import set_schedule, stop_schedule
from payments.services.base.errors import Invalid
from payments.services.base.history import note

Frequency = PayoutSchedule.Frequency

_TAKEN = Sentence(
    "schedule.taken", "This merchant already has a schedule in this currency. Change that one."
)
_NEEDS_DAY = Sentence("schedule.needs_day", "Say on which day it runs.")


def _timing_fields(schedule: PayoutSchedule) -> dict[str, forms.Field]:
    is_monthly = schedule.frequency == Frequency.MONTHLY
    return {
        "frequency": forms.ChoiceField(
            label=_("How often"),
            choices=Frequency.choices,
            initial=schedule.frequency,
            widget=forms.RadioSelect,
        ),
        "weekday": forms.TypedChoiceField(
            label=_("Day of the week, if it is weekly"),
            choices={number + 1: name for number, name in WEEKDAYS.items()},
            coerce=int,
            required=False,
            initial=1 if is_monthly else schedule.day,
        ),
        "day": forms.IntegerField(
            label=_("Day of the month, if it is monthly"),
            help_text=_("In a month without that day, it runs on the last."),
            min_value=1,
            max_value=31,
            required=False,
            initial=schedule.day if is_monthly else 1,
        ),
        "hour": forms.TypedChoiceField(
            label=gettext("Time (%(zone)s)") % {"zone": business_zone()},
            choices={hour: f"{hour:02}:00" for hour in range(24)},
            coerce=int,
            initial=schedule.hour,
        ),
    }


def _consequences() -> list[str]:
    return [
        gettext(
            "At that time, a run pays the available balance of each seller who is paid in runs. "
            "Nobody is asked first."
        ),
        gettext("Its payouts count as your request, so you cannot be the one to approve them."),
    ]


def _save(merchant: Merchant, currency: str, values: dict[str, Any], by: str) -> PayoutSchedule:
    field = {"weekly": "weekday", "monthly": "day"}.get(values["frequency"])
    if field and not values[field]:
        raise Invalid(field, _NEEDS_DAY())
    terms = {name: values[name] for name in ("frequency", "hour", "minimum", "description")}
    return set_schedule(merchant, currency, day=values[field] if field else 1, source=by, **terms)


def _saved(schedule: PayoutSchedule) -> str:
    when = moment_text(schedule.due_at) if schedule.due_at else ""
    return gettext("The schedule is saved. Its next run is on %(when)s.") % {"when": when}


class AddSchedule(Action[None]):
    name = "add_schedule"
    title = _("Add a schedule")
    right = Right.MOVE_MONEY
    noted_as = "staff.add_schedule"

    @property
    def way_back(self) -> str:
        return list_address(PayoutSchedule)

    def state(self) -> object:
        return PayoutSchedule.objects.count()

    def consequences(self) -> list[str]:
        return _consequences()

    def fields(self) -> dict[str, forms.Field]:
        usual = PayoutSchedule(frequency=Frequency.WEEKLY, hour=9)
        return terms_fields(self.request.POST) | _timing_fields(usual)

    def perform(self, reason: str, values: dict[str, Any]) -> str:
        merchant, currency = values["merchant"], values["currency"]
        if PayoutSchedule.objects.filter(merchant=merchant, currency=currency).exists():
            raise Invalid("currency", _TAKEN())
        schedule = _save(merchant, currency, values, self.by)
        subject_id = self.admin.subject_id(schedule)
        note(self.noted_as, subject_id=subject_id, order_id=None, source=self.by, detail=reason)
        return _saved(schedule)


class ChangeSchedule(Action[PayoutSchedule]):
    name = "set_schedule"
    title = _("Change the schedule")
    right = Right.MOVE_MONEY

    def state(self) -> object:
        return self.row.due_at is None

    def consequences(self) -> list[str]:
        restart = gettext("It is stopped, and this starts it again.")
        return _consequences() if self.row.due_at else [restart, *_consequences()]

    def fields(self) -> dict[str, forms.Field]:
        return {
            "minimum": minimum_field(self.row.currency, self.row.minimum),
            "description": description_field(self.row.description),
            **_timing_fields(self.row),
        }

    def perform(self, reason: str, values: dict[str, Any]) -> str:
        return _saved(_save(self.row.merchant, self.row.currency, values, self.by))


class StopSchedule(Action[PayoutSchedule]):
    name = "stop_schedule"
    title = _("Stop the schedule")
    right = Right.MOVE_MONEY

    def is_offered(self) -> bool:
        return self.row.due_at is not None

    def consequences(self) -> list[str]:
        return [gettext("It starts no more runs. A run that has already started goes on.")]

    def perform(self, reason: str, values: dict[str, Any]) -> str:
        stop_schedule(self.row)
        return gettext("The schedule is stopped.")


class PayoutScheduleAdmin(RecordAdmin):
    plural = _("payout schedules")
    list_display = ("currency", "merchant", "timing", "minimum", "next_run")
    list_select_related = ("merchant",)
    details = ("description", "asked_by", "created_at")
    order_by = "id"
    offers = (ChangeSchedule, StopSchedule)
    list_offers = (AddSchedule,)

    def subject_id(self, row: PayoutSchedule | None) -> str:
        return f"schedule:{row.pk if row else 'new'}"

    @admin.display(description=_("frequency"))
    def timing(self, schedule: PayoutSchedule) -> str:
        names: dict[str, object] = {"time": f"{schedule.hour:02}:00", "day": schedule.day}
        if schedule.frequency == Frequency.WEEKLY:
            names["day"] = WEEKDAYS[schedule.day - 1]
            return gettext("Weekly: %(day)s, at %(time)s") % names
        if schedule.frequency == Frequency.MONTHLY:
            return gettext("Monthly: day %(day)s, at %(time)s") % names
        return gettext("Daily, at %(time)s") % names

    def minimum(self, schedule: PayoutSchedule) -> str:
        return money(schedule.minimum, schedule.currency) if schedule.minimum else ""

    @admin.display(description=_("next run"))
    def next_run(self, schedule: PayoutSchedule) -> str:
        return moment(schedule.due_at) if schedule.due_at else gettext("None: it is stopped")
