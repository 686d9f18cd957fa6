from django.db import migrations

from payments.models.fields import SentenceField


class Migration(migrations.Migration):
    """The columns stay text, so no table is rewritten and what they hold reads as it did."""

    dependencies = [
        ("payments", "0009_traffic_list_indexes"),
    ]

    operations = [
        migrations.AlterField(
            model_name="case",
            name="detail",
            field=SentenceField(verbose_name="detail"),
        ),
        migrations.AlterField(
            model_name="case",
            name="resolution",
            field=SentenceField(default="", verbose_name="resolution"),
        ),
        migrations.AlterField(
            model_name="history",
            name="detail",
            field=SentenceField(default="", verbose_name="detail"),
        ),
        migrations.AlterField(
            model_name="operation",
            name="last_error",
            field=SentenceField(default="", verbose_name="last error"),
        ),
    ]
