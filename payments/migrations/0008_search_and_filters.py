import django.contrib.postgres.indexes
from django.db import migrations, models

import payments.models.searching

# Indexes store what these return: a change to either needs a REINDEX. Neither calls a function of
# ours, which pg_restore's empty search path would not find.
FOLD = r"""
CREATE FUNCTION payonce_fold(words text) RETURNS text
LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE AS $$
BEGIN
    IF octet_length(words) > length(words) THEN
        -- Accents, invisible marks and apostrophes go.
        words := regexp_replace(
            lower(normalize(replace(words, '´', ''), NFKD)),
            '[\u0300-\u036f\u00ad\u200b-\u200f\u202a-\u202e\u2060-\u2069\ufeff\u2018\u2019\u02bc]',
            '', 'g');
        -- Letters and dashes that Unicode does not take apart.
        IF octet_length(words) > length(words) THEN
            words := translate(words,
                'ŒÆøØłŁđĐıɓƁɗƊɖƉƙƘƴƳŋŊɲƝɛƐɔƆ' || U&'\2010\2012\2013\2014\2212',
                'œæoollddibbddddkkyynnnneeoo' || '-----');
            words := replace(replace(replace(words, 'œ', 'oe'), 'æ', 'ae'), 'ß', 'ss');
        END IF;
    END IF;
    RETURN replace(replace(replace(lower(words COLLATE "C"), '-', ' '), ',', ' '), chr(39), '');
END $$
"""
# The cost tells the planner to take these from an index, rather than work them out for each row.
TRIGRAMS = """
CREATE FUNCTION payonce_trigrams(words text) RETURNS bigint[]
LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE COST 1000 AS $$
DECLARE
    letter text;
    code bigint := 0;
    codes bigint[] := '{}';
BEGIN
    FOREACH letter IN ARRAY string_to_array(words, NULL) LOOP
        -- The last three code points, of 21 bits each.
        code := ((code & 4398046511103) << 21) | ascii(letter);
        codes := array_append(codes, code);
    END LOOP;
    RETURN codes[3:];
END $$
"""


class Migration(migrations.Migration):
    dependencies = [
        ("payments", "0007_audit_indexes"),
    ]

    operations = [
        migrations.RunSQL([FOLD], ["DROP FUNCTION payonce_fold"]),
        migrations.RunSQL([TRIGRAMS], ["DROP FUNCTION payonce_trigrams"]),
        migrations.AddIndex(
            model_name="attempt",
            index=models.Index(fields=["created_at"], name="attempts_by_time"),
        ),
        migrations.AddIndex(
            model_name="attempt",
            index=models.Index(fields=["provider", "created_at"], name="attempts_by_provider"),
        ),
        migrations.AddIndex(
            model_name="line",
            index=models.Index(
                condition=models.Q(("account__startswith", "seller:")),
                fields=["account", "posting"],
                name="lines_of_seller",
            ),
        ),
        migrations.AddIndex(
            model_name="merchant",
            index=django.contrib.postgres.indexes.GinIndex(
                payments.models.searching.Trigrams(payments.models.searching.Folded("name")),
                gin_pending_list_limit=256,
                name="merchants_by_text",
            ),
        ),
        migrations.AddIndex(
            model_name="order",
            index=models.Index(
                condition=models.Q(("status", "paid"), _negated=True),
                fields=["status", "created_at"],
                name="orders_by_status",
            ),
        ),
        migrations.AddIndex(
            model_name="order",
            index=django.contrib.postgres.indexes.GinIndex(
                payments.models.searching.Trigrams(
                    payments.models.searching.Folded("reference", "customer_name")
                ),
                gin_pending_list_limit=256,
                name="orders_by_text",
            ),
        ),
        migrations.AddIndex(
            model_name="payment",
            index=models.Index(fields=["provider", "created_at"], name="payments_by_provider"),
        ),
        migrations.AddIndex(
            model_name="payment",
            index=models.Index(
                condition=models.Q(("status", "succeeded"), _negated=True),
                fields=["status", "created_at"],
                name="payments_by_status",
            ),
        ),
        migrations.AddIndex(
            model_name="payout",
            index=models.Index(fields=["provider", "created_at"], name="payouts_by_provider"),
        ),
        migrations.AddIndex(
            model_name="payout",
            index=models.Index(
                condition=models.Q(("status", "succeeded"), _negated=True),
                fields=["status", "created_at"],
                name="payouts_by_status",
            ),
        ),
        migrations.AddIndex(
            model_name="payout",
            index=django.contrib.postgres.indexes.GinIndex(
                payments.models.searching.Trigrams(payments.models.searching.Folded("reference")),
                condition=models.Q(("reference__startswith", "payonce:"), _negated=True),
                gin_pending_list_limit=256,
                name="payouts_by_text",
            ),
        ),
        migrations.AddIndex(
            model_name="posting",
            index=models.Index(fields=["merchant", "booked_at"], name="postings_of_merchant"),
        ),
        migrations.AddIndex(
            model_name="posting",
            index=models.Index(fields=["provider", "booked_at"], name="postings_by_provider"),
        ),
        migrations.AddIndex(
            model_name="refund",
            index=models.Index(fields=["provider", "created_at"], name="refunds_by_provider"),
        ),
        migrations.AddIndex(
            model_name="refund",
            index=models.Index(
                condition=models.Q(("status", "succeeded"), _negated=True),
                fields=["status", "created_at"],
                name="refunds_by_status",
            ),
        ),
        migrations.AddIndex(
            model_name="refund",
            index=django.contrib.postgres.indexes.GinIndex(
                payments.models.searching.Trigrams(payments.models.searching.Folded("reference")),
                condition=models.Q(("reference__startswith", "payonce:"), _negated=True),
                gin_pending_list_limit=256,
                name="refunds_by_text",
            ),
        ),
        migrations.AddIndex(
            model_name="seller",
            index=django.contrib.postgres.indexes.GinIndex(
                payments.models.searching.Trigrams(
                    payments.models.searching.Folded("reference", "name")
                ),
                gin_pending_list_limit=256,
                name="sellers_by_text",
            ),
        ),
    ]
