"""Closed months, what is checked before closing one, and the accountant's numbers."""

import pgtrigger
from django.db import models
from django.db.models import F, Q

from payments.models.base import Dated
from payments.models.ledger import CLOSING_LOCK, append_only

# The lock is taken while committing, so a closing that freezes cannot be holding it. New postings
# queue behind it, so it gives up long before their own time limit, and before a deadlock's.
_IN_TURN = f"""
    PERFORM set_config('lock_timeout', '250ms', true);
    PERFORM pg_advisory_xact_lock({CLOSING_LOCK});
    IF NEW.ends_at > statement_timestamp() OR NEW.starts_at <> (
        SELECT max(ends_at) FROM payments_closedmonth WHERE first_day <> NEW.first_day)
    THEN
        RAISE check_violation USING MESSAGE = 'months_close_in_turn',
            CONSTRAINT = 'months_close_in_turn';
    END IF;
    RETURN NULL;
"""


class ClosedMonth(Dated):
    """Nothing can be posted before its end. The first row also closes all earlier months."""

    first_day = models.DateField(primary_key=True)
    starts_at = models.DateTimeField()
    ends_at = models.DateTimeField()
    closed_by = models.TextField()
    # Sentences: the checklist as it stood, with the unknown outcomes at the cut-off.
    checklist = models.JSONField()

    # All that its journal shows and that could change later, as it was at the closing.
    zone = models.TextField()
    account_numbers = models.JSONField()
    merchant_names = models.JSONField()

    class Meta:
        default_permissions = ()
        constraints = [
            models.CheckConstraint(
                condition=Q(starts_at__lt=F("ends_at")), name="months_end_after_they_start"
            )
        ]
        triggers = [
            *append_only(),
            pgtrigger.Trigger(
                name="months_close_in_turn",
                when=pgtrigger.After,
                operation=pgtrigger.Insert,
                timing=pgtrigger.Deferred,
                func=_IN_TURN,
            ),
        ]


class MonthCheck(models.Model):
    """The latest reading of the providers' lists and balances, for closing one month."""

    first_day = models.DateField(primary_key=True)
    # Set while a reading is awaited, or under way.
    due_at = models.DateTimeField(null=True)
    # When the last finished reading began, and what it took for the month's end.
    read_at = models.DateTimeField(null=True)
    ends_at = models.DateTimeField(null=True)
    lists = models.JSONField(default=list)
    balances = models.JSONField(default=list)

    class Meta:
        default_permissions = ()


class AccountNumber(models.Model):
    """What the accountant calls an account of the ledger, or a family such as `seller`."""

    account = models.TextField(primary_key=True)
    number = models.TextField()
    title = models.TextField()

    class Meta:
        default_permissions = ()
