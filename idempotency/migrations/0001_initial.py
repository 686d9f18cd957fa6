import django.db.models.functions.datetime
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = []

    operations = [
        migrations.CreateModel(
            name="RequestKey",
            fields=[
                ("id", models.UUIDField(editable=False, primary_key=True, serialize=False)),
                (
                    "source",
                    models.TextField(
                        choices=[("http", "Http"), ("queue", "Queue"), ("cron", "Cron")],
                        default="http",
                    ),
                ),
                ("caller", models.TextField()),
                ("endpoint", models.TextField()),
                ("key", models.TextField()),
                ("fingerprint", models.BinaryField()),
                (
                    "state",
                    models.TextField(
                        choices=[
                            ("pending", "Pending"),
                            ("done", "Done"),
                            ("invalidated", "Invalidated"),
                        ]
                    ),
                ),
                (
                    "created_at",
                    models.DateTimeField(db_default=django.db.models.functions.datetime.Now()),
                ),
                ("expires_at", models.DateTimeField()),
                ("status", models.SmallIntegerField(null=True)),
                ("headers", models.JSONField(null=True)),
                ("body", models.BinaryField(null=True)),
                ("subject", models.TextField(blank=True, db_default="")),
                ("presenter", models.TextField(blank=True, db_default="")),
                ("presenter_argument", models.JSONField(null=True)),
                ("finisher", models.TextField(blank=True, db_default="")),
                ("finisher_argument", models.JSONField(null=True)),
                ("queue", models.TextField(blank=True, db_default="")),
                ("runs", models.IntegerField(db_default=0)),
                ("running_until", models.DateTimeField(null=True)),
                ("due_at", models.DateTimeField(null=True)),
            ],
            options={
                "indexes": [
                    models.Index(
                        condition=models.Q(("state", "pending")),
                        fields=["created_at"],
                        name="keys_pending",
                    ),
                    models.Index(
                        condition=models.Q(("subject__gt", "")),
                        fields=["subject"],
                        name="keys_by_subject",
                    ),
                    models.Index(fields=["expires_at"], name="keys_by_expiry"),
                    models.Index(fields=["key"], name="keys_by_key"),
                    models.Index(fields=["created_at"], name="keys_by_age"),
                ],
                "constraints": [
                    models.CheckConstraint(
                        condition=models.Q(
                            models.Q(
                                ("body__isnull", False),
                                ("state", "done"),
                                ("status__isnull", False),
                            ),
                            models.Q(
                                ("due_at__isnull", False),
                                ("finisher__gt", ""),
                                ("state", "pending"),
                            ),
                            models.Q(
                                ("body__isnull", True),
                                ("presenter__gt", ""),
                                ("state", "invalidated"),
                            ),
                            _connector="OR",
                        ),
                        name="keys_can_be_answered",
                    )
                ],
            },
        ),
    ]
