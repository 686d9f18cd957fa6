from django.db import migrations

from payments.models.fields import SentenceField


class Migration(migrations.Migration):
    dependencies = [
        ("webhooks", "0001_initial"),
    ]

    operations = [
        migrations.AlterField(
            model_name="inbounddelivery",
            name="last_error",
            field=SentenceField(db_default="", verbose_name="last error"),
        ),
    ]
