"""Works out the positions' new columns from the cases and history that version 0.1.0 kept."""

from uuid import UUID

from django.apps.registry import Apps
from django.db import migrations
from django.db.backends.base.schema import BaseDatabaseSchemaEditor
from django.db.models.functions import Now

from idempotency.derivation import derive

FOUND = UUID("5d0e4a5e-7c56-4f0b-9b53-6f1c0a8f3d21")

TRANSFERS = """
    UPDATE payments_{kind} transfer SET
        failed_at = coalesce(
            (SELECT max(created_at) FROM payments_history
             WHERE subject_id = transfer.id AND what = '{kind}.failed'), created_at),
        doubt = CASE WHEN NOT reserved AND (
            failure_code IN ('never_happened', 'withdrawn')
            OR EXISTS (SELECT FROM payments_history
                       WHERE subject_id = transfer.id AND what = 'staff.failure_final')
        ) THEN 'given_up' ELSE '' END
    WHERE status = 'failed';

    UPDATE payments_{kind} transfer SET
        surfaced_at = told.at,
        doubt = CASE WHEN told.forgotten THEN 'forgotten' ELSE doubt END
    FROM (
        SELECT subject_id, bool_or(occasion = 'forgotten') AS forgotten,
            max(CASE kind WHEN 'late_failure' THEN closed_at ELSE created_at END) AS at
        FROM payments_case
        WHERE kind IN ('turned_up', 'unmatched')
            OR (kind = 'late_failure' AND resolution = 'The provider tried again.')
        GROUP BY subject_id
    ) told
    WHERE told.subject_id = transfer.id;
"""

# An open inquiry stays reserved until its next poll, which releases it and the sellers' shares.
DISPUTES = """
    UPDATE payments_dispute SET reserved = false WHERE status = 'won';

    UPDATE payments_order sale SET amount_disputed = disputed.amount
    FROM (
        SELECT order_id, sum(dispute.amount) AS amount
        FROM payments_dispute dispute JOIN payments_payment payment ON payment.id = payment_id
        WHERE role = 'kept' AND dispute.currency = payment.currency
            AND (reserved OR repaid_by_id IS NOT NULL)
        GROUP BY order_id
    ) disputed
    WHERE disputed.order_id = sale.id;
"""

# A share is automatic if it became payable after its seller last stopped being paid on request.
SHARES = """
    UPDATE payments_split split SET automatic = true
    FROM payments_seller seller
    WHERE seller.id = split.seller_id AND seller.payouts <> 'manual' AND split.released
        AND coalesce(
            (SELECT min(created_at) FROM payments_history WHERE order_id = split.order_id
                AND what = 'order.released' AND detail = seller.reference),
            (SELECT min(created_at) FROM payments_history WHERE order_id = split.order_id
                AND what = 'order.paid')
        ) > coalesce(
            (SELECT max(created_at) FROM payments_history WHERE subject_id = seller.id
                AND what = 'seller.updated' AND strpos(detail, '"payouts": ["manual"') > 0),
            '-infinity');

    WITH share AS (
        SELECT split.id, split.order_id, split.seller_id, sale.currency, automatic, owed,
            coalesce(sum(payout.amount) FILTER (WHERE payout.reserved), 0) AS paid,
            coalesce(sum(payout.amount) FILTER (WHERE NOT payout.reserved AND retry.id IS NULL), 0)
                AS failed
        FROM payments_split split
        JOIN payments_order sale ON sale.id = split.order_id
        JOIN payments_seller seller ON seller.id = split.seller_id AND seller.payouts <> 'manual'
        LEFT JOIN payments_payout payout ON payout.order_id = split.order_id
            AND payout.seller_id = split.seller_id AND payout.origin = 'automatic'
        LEFT JOIN payments_payout retry ON retry.retry_of_id = payout.id
        WHERE split.released
        GROUP BY split.id, sale.currency
    ), total AS (
        SELECT seller_id, currency,
            sum(owed - paid - failed) FILTER (WHERE automatic AND owed > paid + failed) AS unpaid,
            (array_agg(order_id ORDER BY id DESC)
                FILTER (WHERE automatic AND owed > paid + failed))[1] AS latest,
            sum(least(failed, greatest(owed - paid, 0))) AS to_retry,
            coalesce(sum(owed - paid) FILTER (WHERE NOT automatic), 0) - (
                SELECT coalesce(sum(amount), 0) FROM payments_payout
                WHERE seller_id = share.seller_id AND currency = share.currency
                    AND reserved AND origin <> 'automatic'
            ) AS on_request
        FROM share GROUP BY seller_id, currency
    )
    UPDATE payments_balance balance SET due_for_id = latest,
        automatic = least(unpaid, earned - paid_out - to_retry - greatest(on_request, 0))
    FROM total
    WHERE (total.seller_id, total.currency) = (balance.seller_id, balance.currency)
        AND unpaid > 0 AND earned - paid_out > to_retry + greatest(on_request, 0);
"""

# Staff could close the case of a surplus or a wrong amount while the customer was still owed it.
DEBTS = """
    INSERT INTO payments_case (kind, subject_id, occasion, order_id, detail, closed_by, resolution)
    SELECT CASE role WHEN 'surplus' THEN 'surplus' ELSE 'wrong_amount' END, id, 'owed', order_id,
        concat(provider_id, ' at ', provider, ' has not all gone back to the customer.'), '', ''
    FROM payments_payment payment
    WHERE role IN ('surplus', 'mismatch') AND status = 'succeeded' AND order_id IS NOT NULL
        AND amount > (
            SELECT coalesce(sum(amount), 0) FROM payments_refund
            WHERE payment_id = payment.id AND status = 'succeeded' AND currency = payment.currency
        ) + (
            SELECT coalesce(sum(amount), 0) FROM payments_dispute
            WHERE payment_id = payment.id AND status = 'lost' AND reserved
        )
        AND NOT EXISTS (
            SELECT FROM payments_case WHERE subject_id = payment.id AND closed_at IS NULL
                AND kind IN ('surplus', 'wrong_amount')
        );
"""


def record_unread_disputes(apps: Apps, schema_editor: BaseDatabaseSchemaEditor) -> None:
    """Outside Stripe, a dispute was only a case, and a lost one was booked as an external refund.

    Each gets a row that its first poll fills in, and that does not count that refund's money again.
    """
    cases = apps.get_model("payments", "Case").objects.filter(kind="dispute")
    payments = apps.get_model("payments", "Payment").objects
    for case in cases.filter(subject_id__startswith="pay_").exclude(occasion="").order_by("id"):
        payment = payments.get(id=case.subject_id)
        loss = (
            payment.refunds.filter(origin="external", created_at__gte=case.created_at, dispute=None)
            .order_by("created_at")
            .first()
        )
        if case.closed_at and loss is None:
            continue
        dispute = payment.disputes.create(
            id=f"dsp_{derive(FOUND, 'dsp', payment.provider, case.occasion).hex}",
            provider=payment.provider,
            provider_id=case.occasion,
            status="lost" if case.closed_at else "open",
            reserved=False,
            repaid_by=loss,
            amount=loss.amount if loss else payment.amount,
            currency=payment.currency,
            due_at=Now(),
        )
        cases.filter(id=case.id).update(subject_id=dispute.id, occasion="")


class Migration(migrations.Migration):
    dependencies = [("payments", "0002_positions")]

    operations = [
        migrations.RunSQL(TRANSFERS.format(kind="refund"), migrations.RunSQL.noop),
        migrations.RunSQL(TRANSFERS.format(kind="payout"), migrations.RunSQL.noop),
        migrations.RunPython(record_unread_disputes, migrations.RunPython.noop),
        migrations.RunSQL(DISPUTES, migrations.RunSQL.noop),
        migrations.RunSQL(SHARES, migrations.RunSQL.noop),
        migrations.RunSQL(DEBTS, migrations.RunSQL.noop),
    ]
