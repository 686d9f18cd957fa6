from django.db import migrations

from payments.models.fields import SentenceField


class Migration(migrations.Migration):
    dependencies = [
        ("webhooks", "0003_traffic_list_indexes"),
    ]

    operations = [
        migrations.AlterField(
            model_name="inbounddelivery",
            name="last_error",
            field=SentenceField(db_default="", verbose_name="last error"),
        ),
    ]
