from typing import Any

from django.db import migrations

OWNER = 3


def withdraw_lapsed(apps: Any, _: Any) -> None:
    """Those whose maker is no longer an owner would work again if the maker became one."""
    owners = apps.get_model("library", "Member").objects.filter(role=OWNER)
    for invitation in apps.get_model("invitations", "Invitation").objects.all():
        maker = invitation.made_by
        owns = owners.filter(user=maker, collection_id=invitation.collection_id).exists()
        if not (maker.is_active and (maker.is_superuser or owns)):
            invitation.delete()


class Migration(migrations.Migration):
    dependencies = [("invitations", "0001_initial")]

    operations = [migrations.RunPython(withdraw_lapsed, migrations.RunPython.noop)]
