from django.db import migrations, models

# django-axes kept these counts until now. Its tables stay, for processes of the old version.
CARRY_OVER = """
DO $$ BEGIN
    IF to_regclass('axes_accessattempt') IS NOT NULL THEN
        INSERT INTO backoffice_guess (name, browser, expires_at)
        SELECT left(username, 150), '', attempt_time + interval '15 minutes'
        FROM axes_accessattempt, generate_series(1, least(failures_since_start, 5))
        WHERE username IS NOT NULL AND attempt_time > now() - interval '15 minutes';
    END IF;
END $$
"""


class Migration(migrations.Migration):
    dependencies = [("backoffice", "0001_initial")]

    operations = [
        migrations.CreateModel(
            name="Guess",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=150)),
                ("browser", models.TextField()),
                ("expires_at", models.DateTimeField()),
                ("paced_until", models.DateTimeField(null=True)),
            ],
            options={"default_permissions": ()},
        ),
        migrations.RunSQL([CARRY_OVER], migrations.RunSQL.noop),
    ]
