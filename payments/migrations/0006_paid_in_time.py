from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("payments", "0005_first_heartbeat"),
    ]

    operations = [
        migrations.AddField(
            model_name="attempt",
            name="clearing",
            field=models.BooleanField(db_default=False, default=False),
        ),
        migrations.AddField(
            model_name="attempt",
            name="method",
            field=models.TextField(db_default="", default=""),
        ),
        migrations.AddField(
            model_name="order",
            name="country",
            field=models.TextField(db_default="", default=""),
        ),
        migrations.AddField(
            model_name="order",
            name="expiry_due_at",
            field=models.DateTimeField(editable=False, null=True),
        ),
        migrations.AddField(
            model_name="payment",
            name="method",
            field=models.TextField(db_default="", default=""),
        ),
    ]
