import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("library", "0007_publishing"),
    ]

    operations = [
        migrations.CreateModel(
            name="LabelImport",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("file_name", models.TextField()),
                (
                    "changes",
                    models.BinaryField(
                        help_text="Compressed JSON of the labels to remove and to add."
                    ),
                ),
                ("removed", models.JSONField(help_text="How many of each kind.")),
                ("added", models.JSONField()),
                (
                    "notes",
                    models.JSONField(
                        help_text="What it does, and then what it leaves out or assumes."
                    ),
                ),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                (
                    "applied_at",
                    models.DateTimeField(help_text="When a batch was last written.", null=True),
                ),
                ("undone", models.BooleanField(default=False)),
                (
                    "collection",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="label_imports",
                        to="library.collection",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="LabelBatch",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "changes",
                    models.BinaryField(
                        help_text="Those to make, and once written, those that were made."
                    ),
                ),
                ("is_written", models.BooleanField(default=False)),
                (
                    "label_import",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="batches",
                        to="library.labelimport",
                    ),
                ),
            ],
        ),
    ]
