"""One statement takes a key's lock and reads its row, and PostgreSQL plans that read only once."""

from django.db import migrations

CREATE = """
-- Returns a null if another holds the lock. Then, for each id that is stored, it returns a line of
-- JSON and the answer's body. One column is cheaper to set up, and nearly all calls return no row.
CREATE OR REPLACE FUNCTION idempotency_try_key(lock_number bigint, ids uuid[], limit_waits boolean)
RETURNS SETOF bytea LANGUAGE plpgsql
-- Each statement has a snapshot of its own, so the read sees what the lock's last holder wrote.
VOLATILE
-- A plan that was made while the table was empty would go on scanning all of it.
SET enable_seqscan = off
AS $$
DECLARE
    wanted uuid;
    stored record;
    details text;
BEGIN
    -- These stop a frozen process from holding its locks for ever. A project's own are kept.
    IF current_setting('idle_in_transaction_session_timeout') = '0' THEN
        SET LOCAL idle_in_transaction_session_timeout = '10min';
    END IF;
    IF limit_waits AND current_setting('lock_timeout') = '0' THEN
        SET LOCAL lock_timeout = '1min';
    END IF;

    IF NOT pg_try_advisory_xact_lock(lock_number) THEN
        RETURN NEXT NULL;
    END IF;

    FOREACH wanted IN ARRAY ids LOOP
        SELECT * INTO stored FROM idempotency_requestkey WHERE id = wanted;
        CONTINUE WHEN NOT FOUND;
        details := json_build_object(
            'id', stored.id,
            'caller', stored.caller,
            'state', stored.state,
            'fingerprint', encode(stored.fingerprint, 'hex'),
            'inputs', stored.inputs,
            'gave_cookie', stored.gave_cookie,
            'status', stored.status,
            'headers', stored.headers,
            'presenter', stored.presenter,
            'presenter_argument', stored.presenter_argument,
            'running', stored.running_until > statement_timestamp(),
            'expired', stored.expires_at <= statement_timestamp()
        );
        RETURN NEXT convert_to(details || chr(10), 'UTF8') || coalesce(stored.body, '');
    END LOOP;
END
$$
"""


class Migration(migrations.Migration):
    dependencies = [("idempotency", "0002_inputs_and_webhooks")]

    operations = [migrations.RunSQL([CREATE], ["DROP FUNCTION idempotency_try_key"])]
