"""Cases: what is put in front of a person."""

from django.db.models.functions import Now

from payments.models import Case


def open_case(
    kind: Case.Kind, subject_id: str, detail: str, *, order_id: str | None, occasion: object = ""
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
    """Close the cases that events have overtaken."""
    Case.objects.filter(subject_id=subject_id, kind__in=kinds, closed_at=None).update(
        closed_at=Now(), closed_by=by, resolution=resolution
    )
