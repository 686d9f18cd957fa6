from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("config", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="DailyTakings",
            fields=[
                ("starts_at", models.DateTimeField(primary_key=True, serialize=False)),
                ("ends_at", models.DateTimeField()),
                ("count", models.IntegerField()),
                ("amounts", models.JSONField()),
                ("authorized", models.IntegerField()),
            ],
            options={
                "default_permissions": (),
            },
        ),
    ]
