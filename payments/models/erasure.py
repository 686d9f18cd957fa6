"""What an erasure leaves behind, and the one edit that it may make to rows that never change.

The triggers let text give way to `ERASED`, in a transaction that has written the erasure's line in
the audit. They read no session setting, so they need no privilege and hold behind a pooler.
"""

import pgtrigger
from django.db import models

from payments.models.base import Dated
from payments.models.orders import Order

ERASED = "[erased]"
AUDIT_LINE = "staff.erase_customer"
# Of an operation's parameters. The others say what money moved.
ERASABLE_PARAMETERS = ("email", "phone", "name", "description", "url", "destination")

# The LIKE adds nothing, but lets PostgreSQL use the audit's partial index.
_IS_ERASING = f"""EXISTS (
    SELECT FROM payments_history WHERE what = '{AUDIT_LINE}' AND what LIKE 'staff.%'
        AND created_at = transaction_timestamp()
)"""


class ErasedOrder(Dated):
    """Its customer was erased, so no later webhook or checkout may store their details again."""

    order = models.OneToOneField(Order, models.PROTECT, primary_key=True, related_name="erased")

    class Meta:
        default_permissions = ()


def _only_loses_text(old: str, new: str) -> str:
    literal = f"replace(replace(replace({new}, '!', '!!'), '%', '!%'), '_', '!_')"
    return f"{old} LIKE replace({literal}, '{ERASED}', '_%') ESCAPE '!'"


def append_only_but_erasable(column: str) -> pgtrigger.Trigger:
    return pgtrigger.Trigger(
        name="append_only",
        when=pgtrigger.Before,
        operation=pgtrigger.Update | pgtrigger.Delete,
        func=f"""
            IF TG_OP = 'UPDATE' AND to_jsonb(NEW) - '{column}' = to_jsonb(OLD) - '{column}'
                AND {_only_loses_text(f"OLD.{column}", f"NEW.{column}")} AND {_IS_ERASING}
            THEN
                RETURN NEW;
            END IF;
            RAISE EXCEPTION 'pgtrigger: Cannot update or delete rows from % table', TG_TABLE_NAME;
        """,
    )


def request_only_erasable() -> pgtrigger.Trigger:
    erased = _only_loses_text("was.value #>> '{}'", "kept.value #>> '{}'")
    return pgtrigger.Trigger(
        name="request_never_changes",
        when=pgtrigger.Before,
        operation=pgtrigger.Update,
        condition=pgtrigger.AnyChange("kind", "provider", "parameters"),
        func=f"""
            IF (NEW.kind, NEW.provider) = (OLD.kind, OLD.provider) AND OLD.due_at IS NULL
                AND {_IS_ERASING} AND NOT EXISTS (
                    SELECT FROM jsonb_each(OLD.parameters) was
                    FULL JOIN jsonb_each(NEW.parameters) kept USING (key)
                    WHERE was.value IS DISTINCT FROM kept.value
                        AND (key IN {ERASABLE_PARAMETERS} AND {erased}) IS NOT TRUE
                )
            THEN
                RETURN NEW;
            END IF;
            RAISE EXCEPTION 'pgtrigger: Cannot update rows from % table', TG_TABLE_NAME;
        """,
    )
