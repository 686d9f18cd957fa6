"""Cases: what is put in front of a person."""

from typing import Any

from django.db.models import QuerySet
from django.db.models.functions import Now

from payments.models import Case, Payout
from payments.sentences import Said

# Those that tell of a refund or a payout that failed, and that its retry ends.
FAILURE_CASES = (Case.Kind.FAILED_REFUND, Case.Kind.FAILED_PAYOUT, Case.Kind.LATE_FAILURE)


def open_case(
    kind: Case.Kind, subject_id: str, detail: Said, *, order_id: str | None, occasion: object = ""
) -> bool:
    """Open a case, unless this very matter has had one, even one since closed."""
    _, opened = Case.objects.get_or_create(
        kind=kind,
        subject_id=subject_id,
        occasion=str(occasion),
        defaults={"detail": detail, "order_id": order_id},
    )
    return opened


def close_cases(subject_id: str, *kinds: Case.Kind, resolution: str, by: str = "PayOnce") -> None:
    """Close the cases that events have overtaken. `resolution` is a sentence, or a person's."""
    _close(Case.objects.filter(subject_id=subject_id, kind__in=kinds), resolution, by)


def close_occasions(subject_id: str, occasions: list[str], resolution: Said) -> None:
    _close(
        Case.objects.filter(subject_id=subject_id, occasion__in=occasions), resolution, "PayOnce"
    )


def close_cases_of(subjects: QuerySet[Any], *kinds: Case.Kind, resolution: Said) -> None:
    cases = Case.objects.filter(subject_id__in=subjects.values("id"), kind__in=kinds)
    _close(cases, resolution, "PayOnce")


def close_failed_payouts(like: Payout, resolution: Said) -> None:
    """Close the cases of its seller's failed payouts in its currency: nothing more is owed."""
    failed = Payout.objects.filter(seller=like.seller_id, currency=like.currency, reserved=False)
    close_cases_of(failed, *FAILURE_CASES, resolution=resolution)


def _close(cases: QuerySet[Case], resolution: str, by: str) -> None:
    cases.filter(closed_at=None).update(closed_at=Now(), closed_by=by, resolution=resolution)
