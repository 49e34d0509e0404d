from django.apps import AppConfig
from django.conf import settings
from django.db.models.signals import post_delete, post_save


class InvitationsConfig(AppConfig):
    name = "cbir.invitations"

    def ready(self) -> None:
        from cbir.invitations.links import withdraw_lapsed
        from cbir.library.models import Member

        post_save.connect(withdraw_lapsed, settings.AUTH_USER_MODEL)
        post_save.connect(withdraw_lapsed, Member)
        post_delete.connect(withdraw_lapsed, Member)
