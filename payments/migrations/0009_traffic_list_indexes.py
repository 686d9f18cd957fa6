from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("payments", "0008_search_and_filters"),
    ]

    operations = [
        migrations.AddIndex(
            model_name="event",
            index=models.Index(fields=["created_at"], name="events_by_time"),
        ),
        migrations.AddIndex(
            model_name="operation",
            index=models.Index(fields=["provider", "created_at"], name="operations_by_provider"),
        ),
        migrations.AddIndex(
            model_name="operation",
            index=models.Index(
                condition=models.Q(("status", "accepted"), _negated=True),
                fields=["status", "created_at"],
                name="operations_by_status",
            ),
        ),
    ]
