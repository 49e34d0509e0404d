import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("library", "0007_publishing"),
        ("targets", "0002_searcher"),
    ]

    operations = [
        migrations.CreateModel(
            name="Training",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("source", models.CharField(max_length=20)),
                (
                    "digest",
                    models.CharField(
                        db_index=True, help_text="Of the model's numbers.", max_length=64
                    ),
                ),
                ("used", models.JSONField(help_text="The fingerprints of the viewings.")),
                ("accuracy", models.FloatField(help_text="On held-out images.", null=True)),
            ],
        ),
        migrations.RemoveConstraint(
            model_name="report",
            name="one_report_a_kind",
        ),
        migrations.AddField(
            model_name="report",
            name="replaces_models",
            field=models.BooleanField(default=False, help_text="Even those that score better."),
        ),
        migrations.AddConstraint(
            model_name="report",
            constraint=models.UniqueConstraint(
                condition=models.Q(("result__isnull", False)),
                fields=("collection", "kind", "source"),
                name="one_finished_report",
            ),
        ),
        migrations.AddConstraint(
            model_name="report",
            constraint=models.UniqueConstraint(
                condition=models.Q(("result__isnull", True)),
                fields=("collection", "kind", "source"),
                name="one_next_report",
            ),
        ),
        migrations.AddField(
            model_name="training",
            name="collection",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE,
                related_name="trainings",
                to="library.collection",
            ),
        ),
        migrations.AddField(
            model_name="storedmodel",
            name="training",
            field=models.ForeignKey(
                help_text="If it was on this server.",
                null=True,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="+",
                to="targets.training",
            ),
        ),
    ]
