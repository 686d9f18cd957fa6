from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("payments", "0009_traffic_list_indexes"),
        ("webhooks", "0002_resending_failures"),
    ]

    operations = [
        migrations.AddIndex(
            model_name="inbounddelivery",
            index=models.Index(fields=["created_at"], name="webhooks_by_time"),
        ),
        migrations.AddIndex(
            model_name="outbounddelivery",
            index=models.Index(fields=["created_at"], name="deliveries_by_time"),
        ),
    ]
