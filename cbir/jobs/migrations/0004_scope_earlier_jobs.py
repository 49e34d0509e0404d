from typing import Any

from django.db import migrations
from django.db.models import Value
from django.db.models.functions import Replace


def scope_earlier_jobs(apps: Any, _: Any) -> None:
    """These subjects hold their collection's id. Other earlier jobs are shown to admins alone."""
    for start in ("collection:", "targets:", "attention:"):
        jobs = apps.get_model("jobs", "Job").objects.filter(subject__startswith=start)
        jobs.update(scope=Replace("subject", Value(start), Value("collection:")))


class Migration(migrations.Migration):
    dependencies = [("jobs", "0003_scope_and_heartbeat")]

    operations = [migrations.RunPython(scope_earlier_jobs, migrations.RunPython.noop)]
