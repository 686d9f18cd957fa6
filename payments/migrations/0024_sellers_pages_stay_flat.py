"""Gives each statement line its totals by kind, and indexes each seller's payouts by time."""

import django.db.models.deletion
import pgtrigger.compiler
import pgtrigger.migrations
from django.db import migrations, models

KINDS = (
    *("sale", "release", "refund", "refund_returned", "dispute", "dispute_returned"),
    *("cash_collected", "cash_repaid", "adjustment", "found_payment", "payout", "payout_returned"),
)
BY_KIND = ", ".join(
    f"'{kind}', sum(amount + held) FILTER (WHERE kind = '{kind}') OVER so_far" for kind in KINDS
)
PAST_TOTALS = f"""
    UPDATE payments_statementline line
    SET totals = running.totals, sales_commission = coalesce(running.commission, 0)
    FROM (
        SELECT id, jsonb_strip_nulls(jsonb_build_object({BY_KIND})) AS totals,
            sum(commission) FILTER (WHERE kind = 'sale') OVER so_far AS commission
        FROM payments_statementline
        WINDOW so_far AS (PARTITION BY seller_id, currency ORDER BY number)
    ) running
    WHERE running.id = line.id
"""


class Migration(migrations.Migration):
    dependencies = [
        ("payments", "0023_reused_links"),
    ]

    operations = [
        pgtrigger.migrations.RemoveTrigger(
            model_name="statementline",
            name="follows_the_last",
        ),
        migrations.AddField(
            model_name="statementline",
            name="sales_commission",
            field=models.BigIntegerField(db_default=0),
        ),
        migrations.AddField(
            model_name="statementline",
            name="totals",
            field=models.JSONField(db_default={}),
        ),
        migrations.RunSQL(
            [
                # The table is append-only. It stays locked until the triggers are back.
                "ALTER TABLE payments_statementline DISABLE TRIGGER USER",
                PAST_TOTALS,
                "ALTER TABLE payments_statementline ENABLE TRIGGER USER",
            ],
            migrations.RunSQL.noop,
        ),
        migrations.AlterField(
            model_name="payout",
            name="seller",
            field=models.ForeignKey(
                db_index=False,
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="payouts_made",
                to="payments.seller",
                verbose_name="seller",
            ),
        ),
        migrations.AddIndex(
            model_name="payout",
            index=models.Index(fields=["seller", "created_at", "id"], name="payouts_of_seller"),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name="statementline",
            trigger=pgtrigger.compiler.Trigger(
                name="follows_the_last",
                sql=pgtrigger.compiler.UpsertTriggerSql(
                    declare="DECLARE previous record;",
                    func="\n    SELECT * INTO previous FROM payments_statementline\n    WHERE seller_id = NEW.seller_id AND currency = NEW.currency ORDER BY number DESC LIMIT 1;\n    NEW.number := coalesce(previous.number, 0) + 1;\n    NEW.balance := coalesce(previous.balance, 0) + NEW.amount;\n    NEW.held_balance := coalesce(previous.held_balance, 0) + NEW.held;\n    NEW.totals := coalesce(previous.totals, '{}') || jsonb_build_object(\n        NEW.kind, coalesce((previous.totals ->> NEW.kind)::bigint, 0) + NEW.amount + NEW.held);\n    NEW.sales_commission := coalesce(previous.sales_commission, 0)\n        + CASE NEW.kind WHEN 'sale' THEN coalesce(NEW.commission, 0) ELSE 0 END;\n    NEW.booked_at := greatest(previous.booked_at, NEW.booked_at);\n    RETURN NEW;\n",
                    hash="e33d33a3abb7ae891f1971606ce8f05e5bf86c50",
                    operation="INSERT",
                    pgid="pgtrigger_follows_the_last_88201",
                    table="payments_statementline",
                    when="BEFORE",
                ),
            ),
        ),
    ]
