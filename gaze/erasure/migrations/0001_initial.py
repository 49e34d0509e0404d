from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = []

    operations = [
        migrations.CreateModel(
            name="PendingFolder",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("folder", models.CharField(max_length=100)),
                (
                    "lock",
                    models.PositiveIntegerField(
                        help_text="Held for as long as its writer lives.", null=True
                    ),
                ),
            ],
        ),
    ]
