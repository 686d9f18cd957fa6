"""Gives sellers their statements, with lines for all that was recorded before."""

import django.db.models.deletion
import django.db.models.expressions
import django.db.models.functions.datetime
import pgtrigger.compiler
import pgtrigger.migrations
from django.db import migrations, models

# The records keep only the last division of a refund or a dispute, and the last change of status of
# a transfer. So each is taken once and, if it no longer counts, comes back once.
PAST_LINES = """
    WITH sale AS (
        SELECT split.*, sold.currency, paid.at AS paid_at,
            CASE WHEN released THEN (
                SELECT min(created_at) FROM payments_history
                WHERE order_id = split.order_id AND what = 'order.released'
                    AND detail = seller.reference
            ) ELSE 'infinity' END AS held_until
        FROM payments_split split
        JOIN payments_seller seller ON seller.id = split.seller_id
        JOIN payments_order sold ON sold.id = split.order_id,
        LATERAL (
            SELECT coalesce(min(created_at), sold.created_at) AS at FROM payments_history
            WHERE order_id = sold.id AND what = 'order.paid'
        ) paid
        WHERE sold.status IN ('paid', 'partially_refunded', 'refunded')
    ), repayment AS (
        SELECT id, 'refund' AS kind, reference, created_at, reserved, failure_code AS cause,
            failed_at AS ended_at
        FROM payments_refund
        UNION ALL
        SELECT id, 'dispute', '', created_at, reserved,
            CASE WHEN status = 'won' THEN status WHEN repaid_by_id IS NULL THEN ''
                ELSE 'refunded' END,
            (SELECT max(created_at) FROM payments_history WHERE subject_id = dispute.id)
        FROM payments_dispute dispute
    ), share (split_id, at, rank, kind, cause, subject_id, reference, gross, commission) AS (
        SELECT id, paid_at, 0, 'sale', '', order_id, '', amount, commission FROM sale
        UNION ALL
        SELECT sale.id, greatest(paid_at, back.created_at, step.at), step.rank, step.kind,
            step.cause, back.id, back.reference, sign * part.amount, sign * part.commission
        FROM payments_clawback part
        JOIN sale ON sale.id = part.split_id
        JOIN repayment back ON back.id = coalesce(part.refund_id, part.dispute_id),
        LATERAL (VALUES
            (back.created_at, 2, back.kind, '', -1),
            (back.ended_at, 3, back.kind || '_returned', back.cause, 1)
        ) step (at, rank, kind, cause, sign)
        WHERE sign < 0 OR NOT back.reserved
    ), placed AS (
        SELECT share.*, seller_id, currency, order_id, released, held_until,
            CASE WHEN at <= held_until THEN gross - share.commission ELSE 0 END AS held
        FROM share JOIN sale ON sale.id = split_id
    ), line (seller_id, currency, at, rank, kind, cause, subject_id, reference, note, order_id,
             amount, held, gross, commission) AS (
        SELECT seller_id, currency, at, rank, kind, cause, subject_id, reference, '', order_id,
            gross - commission - held, held, gross, commission
        FROM placed
        UNION ALL
        SELECT seller_id, currency, held_until, 4, 'release', '', order_id, '', '', order_id,
            sum(held), -sum(held), NULL, NULL
        FROM placed WHERE released
        GROUP BY seller_id, currency, order_id, held_until HAVING sum(held) <> 0
        UNION ALL
        SELECT collected_by_id, currency, created_at, 1, 'cash_collected', '', order_id, '', '',
            order_id, -amount, 0, NULL, NULL
        FROM payments_payment WHERE collected_by_id IS NOT NULL
        UNION ALL
        SELECT repaid_by_id, currency, created_at, 4, 'cash_repaid', '', order_id, '', '',
            order_id, amount, 0, NULL, NULL
        FROM payments_refund WHERE repaid_by_id IS NOT NULL
        UNION ALL
        SELECT seller_id, currency, created_at, 4, 'adjustment', '', id, reference, reason, NULL,
            amount, 0, NULL, NULL
        FROM payments_adjustment
        UNION ALL
        SELECT owner_id, currency, created_at, 4, 'found_payment', '', id, '', '', NULL,
            credited, 0, NULL, NULL
        FROM payments_assignment WHERE credited <> 0
        UNION ALL
        SELECT seller_id, currency, created_at, 5, 'payout', origin, id, reference, description,
            NULL, -amount, 0, NULL, NULL
        FROM payments_payout WHERE seller_id IS NOT NULL
        UNION ALL
        SELECT seller_id, currency, greatest(created_at, failed_at), 6, 'payout_returned',
            failure_code, id, reference, '', NULL, amount, 0, NULL, NULL
        FROM payments_payout WHERE seller_id IS NOT NULL AND NOT reserved
    )
    INSERT INTO payments_statementline (
        seller_id, currency, booked_at, kind, cause, subject_id, reference, note, order_id,
        amount, held, gross, commission, number, balance, held_balance)
    SELECT seller_id, currency, at, kind, cause, subject_id, reference, note, order_id,
        amount, held, gross, commission,
        row_number() OVER so_far, sum(amount) OVER so_far, sum(held) OVER so_far
    FROM line
    WINDOW so_far AS (
        PARTITION BY seller_id, currency ORDER BY at, rank, subject_id ROWS UNBOUNDED PRECEDING)
"""


class Migration(migrations.Migration):
    dependencies = [
        ("payments", "0017_search_runs_and_adjustments"),
    ]

    operations = [
        migrations.CreateModel(
            name="StatementLine",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("currency", models.TextField()),
                (
                    "booked_at",
                    models.DateTimeField(db_default=django.db.models.functions.datetime.Now()),
                ),
                (
                    "kind",
                    models.TextField(
                        choices=[
                            ("sale", "Sale"),
                            ("release", "Release"),
                            ("refund", "Refund"),
                            ("refund_returned", "Refund Returned"),
                            ("dispute", "Dispute"),
                            ("dispute_returned", "Dispute Returned"),
                            ("cash_collected", "Cash Collected"),
                            ("cash_repaid", "Cash Repaid"),
                            ("adjustment", "Adjustment"),
                            ("found_payment", "Found Payment"),
                            ("payout", "Payout"),
                            ("payout_returned", "Payout Returned"),
                        ]
                    ),
                ),
                ("cause", models.TextField(db_default="", default="")),
                ("subject_id", models.TextField()),
                ("reference", models.TextField(db_default="", default="")),
                ("note", models.TextField(db_default="", default="")),
                ("amount", models.BigIntegerField()),
                ("held", models.BigIntegerField(db_default=0, default=0)),
                ("gross", models.BigIntegerField(null=True)),
                ("commission", models.BigIntegerField(null=True)),
                ("number", models.BigIntegerField(db_default=0)),
                ("balance", models.BigIntegerField(db_default=0)),
                ("held_balance", models.BigIntegerField(db_default=0)),
            ],
        ),
        pgtrigger.migrations.AddTrigger(
            model_name="payout",
            trigger=pgtrigger.compiler.Trigger(
                name="written_on_statement",
                sql=pgtrigger.compiler.UpsertTriggerSql(
                    func="\n    IF OLD.reserved = NEW.reserved AND OLD.seller_id IS NOT DISTINCT FROM NEW.seller_id THEN\n        RETURN NULL;\n    END IF;\n    INSERT INTO payments_statementline\n        (seller_id, currency, kind, cause, subject_id, reference, note, amount)\n    SELECT seller_id, NEW.currency, kind, cause, NEW.id, NEW.reference, note, amount\n    FROM (VALUES\n        (OLD.reserved, OLD.seller_id, 'payout_returned', OLD.amount, '',\n         CASE WHEN NEW.reserved THEN 'moved' ELSE NEW.failure_code END),\n        (NEW.reserved, NEW.seller_id, 'payout', -NEW.amount, NEW.description,\n         CASE WHEN NOT OLD.reserved THEN 'revived' ELSE NEW.origin END)\n    ) change (counts, seller_id, kind, amount, note, cause)\n    WHERE counts AND seller_id IS NOT NULL;\n    RETURN NULL;\n",
                    hash="c1ca3b26b3238ff4a4b9b21c2bfe007bef7bd553",
                    operation="INSERT OR UPDATE",
                    pgid="pgtrigger_written_on_statement_fd382",
                    table="payments_payout",
                    when="AFTER",
                ),
            ),
        ),
        migrations.AddField(
            model_name="statementline",
            name="order",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to="payments.order",
            ),
        ),
        migrations.AddField(
            model_name="statementline",
            name="seller",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="lines",
                to="payments.seller",
            ),
        ),
        migrations.RunSQL(PAST_LINES, migrations.RunSQL.noop),
        migrations.AddIndex(
            model_name="statementline",
            index=models.Index(
                fields=["seller", "currency", "booked_at", "number"], name="statement_lines_by_time"
            ),
        ),
        migrations.AddConstraint(
            model_name="statementline",
            constraint=models.UniqueConstraint(
                fields=("seller", "currency", "number"), name="one_statement_line_per_number"
            ),
        ),
        migrations.AddConstraint(
            model_name="statementline",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    models.Q(("commission", None), ("gross", None)),
                    (
                        "gross",
                        django.db.models.expressions.CombinedExpression(
                            django.db.models.expressions.CombinedExpression(
                                models.F("amount"), "+", models.F("held")
                            ),
                            "+",
                            models.F("commission"),
                        ),
                    ),
                    _connector="OR",
                ),
                name="share_is_gross_less_commission",
            ),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name="statementline",
            trigger=pgtrigger.compiler.Trigger(
                name="append_only",
                sql=pgtrigger.compiler.UpsertTriggerSql(
                    func="RAISE EXCEPTION 'pgtrigger: Cannot update or delete rows from % table', TG_TABLE_NAME;",
                    hash="0a903a0662f812b2c1f14fc67ecae2e499793f16",
                    operation="UPDATE OR DELETE",
                    pgid="pgtrigger_append_only_d19e3",
                    table="payments_statementline",
                    when="BEFORE",
                ),
            ),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name="statementline",
            trigger=pgtrigger.compiler.Trigger(
                name="never_emptied",
                sql=pgtrigger.compiler.UpsertTriggerSql(
                    func="RAISE EXCEPTION 'This table is append-only';",
                    hash="7ac916b1757175bee1236a93dd5d3a3365bebedc",
                    level="STATEMENT",
                    operation="TRUNCATE",
                    pgid="pgtrigger_never_emptied_a976d",
                    table="payments_statementline",
                    when="BEFORE",
                ),
            ),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name="statementline",
            trigger=pgtrigger.compiler.Trigger(
                name="follows_the_last",
                sql=pgtrigger.compiler.UpsertTriggerSql(
                    declare="DECLARE previous record;",
                    func="\n    SELECT * INTO previous FROM payments_statementline\n    WHERE seller_id = NEW.seller_id AND currency = NEW.currency ORDER BY number DESC LIMIT 1;\n    NEW.number := coalesce(previous.number, 0) + 1;\n    NEW.balance := coalesce(previous.balance, 0) + NEW.amount;\n    NEW.held_balance := coalesce(previous.held_balance, 0) + NEW.held;\n    NEW.booked_at := greatest(previous.booked_at, NEW.booked_at);\n    RETURN NEW;\n",
                    hash="a2b92d7a87b098e3bee415be0fa34250d5c101a5",
                    operation="INSERT",
                    pgid="pgtrigger_follows_the_last_88201",
                    table="payments_statementline",
                    when="BEFORE",
                ),
            ),
        ),
    ]
