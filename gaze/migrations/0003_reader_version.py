from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("gaze", "0002_checksums"),
    ]

    operations = [
        migrations.AddField(
            model_name="draft",
            name="summary",
            field=models.JSONField(default=list, help_text="What was saved, by file."),
        ),
        migrations.AddField(
            model_name="gazesession",
            name="reader_version",
            field=models.PositiveIntegerField(
                default=0, help_text="The latest that is known to read it as it is stored."
            ),
        ),
        migrations.AddField(
            model_name="gazesession",
            name="reads_differently",
            field=models.TextField(blank=True, help_text="How a later one does not."),
        ),
        migrations.AddField(
            model_name="viewerrecord",
            name="other_names",
            field=models.JSONField(default=list, help_text="More spellings in the same file."),
        ),
        migrations.AddField(
            model_name="viewing",
            name="is_shifted",
            field=models.BooleanField(
                default=False,
                help_text="Onsets count from its first fixation, not the image appearing.",
            ),
        ),
        migrations.AlterField(
            model_name="draft",
            name="message",
            field=models.TextField(blank=True, help_text="Why it failed."),
        ),
        migrations.AlterField(
            model_name="viewerrecord",
            name="data_loss",
            field=models.FloatField(help_text="The share of the time without gaze.", null=True),
        ),
    ]
