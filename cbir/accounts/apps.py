from django.apps import AppConfig
from django.conf import settings
from django.db.models.signals import pre_save


class AccountsConfig(AppConfig):
    name = "cbir.accounts"

    def ready(self) -> None:
        from cbir.accounts.tokens import revoke_tokens

        pre_save.connect(revoke_tokens, settings.AUTH_USER_MODEL)
