"""What the service shows of itself, as plain data: API objects, events, cases and its ledger."""

from datetime import datetime
from typing import Any

from django.db.models import Sum

from payments import models
from payments.representations import PayoutSerializer, RefundSerializer, SellerSerializer, show
from payments.services.ledger import differences
from tests.simulation.audit.evidence import Case, Evidence, Payment, PayoutRun, Transfer
from tests.simulation.service.database import query

Json = dict[str, Any]


def transfer(transfer_id: str) -> Json:
    """A refund or a payout, as `GET /api/…/ID` gives it."""
    model = models.Refund if transfer_id.startswith("ref_") else models.Payout
    return _show(model.objects.get(id=transfer_id))


def ids_on_record() -> set[str]:
    tables = ("payments_order", "payments_refund", "payments_payout")
    return {name for table in tables for (name,) in query(f"SELECT id FROM {table}")}


def orders_checked_out() -> set[str]:
    return {name for (name,) in query("SELECT order_id FROM payments_attempt")}


def balance(seller_id: str) -> int:
    return show(SellerSerializer, models.Seller.objects.get(id=seller_id))["balances"].get("XOF", 0)


def is_any_pending() -> bool:
    transfers = (*models.Refund.objects.all(), *models.Payout.objects.all())
    return any(row.reserved and row.status != "succeeded" for row in transfers)


def events_after(count: int) -> list[tuple[str, str, str]]:
    return query(
        "SELECT type, data->>'id', coalesce(data->>'failure_code', '') FROM payments_event "
        "ORDER BY written OFFSET %s",
        count,
    )


def transfer_sent_by(operation_id: str) -> str:
    sql = "SELECT coalesce(refund_id, payout_id, '') FROM payments_operation WHERE id = %s"
    return next((row[0] for row in query(sql, operation_id)), "")


def behind_payout(key: str) -> tuple[str, str]:
    """The payment that it repays, as its provider names it, and the reference of its run."""
    return query(
        "SELECT coalesce(payment.provider_id, ''), coalesce(run.reference, '') "
        "FROM payments_operation operation "
        "LEFT JOIN payments_refund refund ON refund.id = operation.refund_id "
        "LEFT JOIN payments_payment payment ON payment.id = refund.payment_id "
        "LEFT JOIN payments_payout payout ON payout.id = operation.payout_id "
        "LEFT JOIN payments_payoutrun run ON run.id = payout.run_id WHERE operation.id = %s",
        key,
    )[0]


def waiting_for(*reasons: str) -> list[str]:
    """The refunds and payouts that wait for one of these, oldest first."""
    sql = (
        "SELECT coalesce(refund_id, payout_id) FROM payments_operation "
        "WHERE waiting_for = ANY(%s) ORDER BY created_at"
    )
    return [name for (name,) in query(sql, list(reasons))]


def add_final_records(evidence: Evidence) -> None:
    charges = {
        name: movement.id
        for movement in evidence.movements.values()
        if movement.kind == "charge"
        for name in movement.names
    }
    for row in models.Payment.objects.order_by("created_at"):
        charge = charges.get(row.provider_id or row.id, "")
        evidence.payments[row.id] = Payment(row.id, charge, row.order_id or "", row.role == "kept")
    for model in (models.Refund, models.Payout):
        for row in model.objects.order_by("created_at"):
            evidence.transfers[row.id] = _transfer(row)
    for row in models.PayoutRun.objects.order_by("created_at"):
        prepared_at = float("inf") if row.due_at else row.prepared_at.timestamp()
        is_scheduled = row.reference.startswith("payonce:schedule:")
        evidence.payout_runs[row.id] = PayoutRun(
            row.id, row.created_at.timestamp(), prepared_at, row.minimum, is_scheduled
        )

    payment_of = {
        **{name: name for name in evidence.payments},
        **{name: row.payment for name, row in evidence.transfers.items()},
        **dict(models.Dispute.objects.values_list("id", "payment_id")),
    }
    for row in models.Case.objects.order_by("id"):
        payment = payment_of.get(row.subject_id, "")
        case = Case(row.kind, row.subject_id, row.order_id or "", row.closed_by, payment)
        evidence.cases.append(case)

    for seller_id in models.Seller.objects.order_by("reference").values_list("id", flat=True):
        evidence.balances[seller_id] = balance(seller_id)
    lines = models.Line.objects.filter(account__startswith="provider:").order_by("account")
    for account, total in lines.values_list("account").annotate(Sum("amount")):
        evidence.ledger[account.removeprefix("provider:")] = int(total)
    for name in models.Movement.objects.values_list("provider_id", flat=True):
        if name.endswith(":refund:fee"):
            evidence.fees_seen_back.add(charges[name.removesuffix(":refund:fee")])
    evidence.book_differences = [str(difference) for difference in differences()]


def _show(row: models.Refund | models.Payout) -> Json:
    return show(RefundSerializer if isinstance(row, models.Refund) else PayoutSerializer, row)


def _transfer(row: models.Refund | models.Payout) -> Transfer:
    shown = _show(row)
    texts = (
        "status",
        "origin",
        "failure_code",
        "order",
        "seller",
        "waiting_for",
        "run",
        "retry_of",
    )
    return Transfer(
        id=row.id,
        kind=row._meta.model_name,
        amount=shown["amount"],
        created_at=datetime.fromisoformat(shown["created_at"]).timestamp(),
        provider_id=row.provider_id,
        payment=getattr(row, "payment_id", ""),
        destination=shown["destination"] or {},
        **{name: shown.get(name) or "" for name in texts},
    )
