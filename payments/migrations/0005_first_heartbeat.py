"""Gives recovery a first heartbeat to compare the database with."""

from django.db import migrations

# A database of version 0.1.0 may just have been restored, so its records end with its history.
# A new one is known for what it is, so that even a backup made before the first start is noticed.
FIRST_HEARTBEAT = """
    UPDATE payments_installation SET heartbeat_at = coalesce(
        (SELECT created_at FROM payments_history ORDER BY id DESC LIMIT 1),
        (SELECT max(created_at) FROM payments_merchant),
        heartbeat_at);

    INSERT INTO payments_installation (id, lineage, server_started_at)
    SELECT 1, concat_ws(' ',
            (SELECT system_identifier FROM pg_control_system()),
            left(pg_walfile_name(pg_current_wal_lsn()), 8),
            (SELECT oid FROM pg_database WHERE datname = current_database()),
            'payments_installation'::regclass::oid),
        pg_postmaster_start_time()
    ON CONFLICT DO NOTHING;
"""


class Migration(migrations.Migration):
    dependencies = [("payments", "0004_recovery")]

    operations = [migrations.RunSQL(FIRST_HEARTBEAT, migrations.RunSQL.noop)]
