from argparse import ArgumentParser
from typing import Any

from django.contrib.auth.models import User

from cbir.accounts.tokens import make_token, plain_name, tokens_of
from cbir.common.command import LookalikeCommand
from cbir.lib.errors import UserError
from cbir.lib.wording import some_of


class Command(LookalikeCommand):
    help = "Make, list or revoke an account's tokens for the HTTP API."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("username", metavar="USER")
        action = parser.add_mutually_exclusive_group().add_argument
        action("--make", metavar="NAME", help="print a new token, this once")
        action("--revoke", metavar="NAME")

    def handle(self, *, username: str, make: str | None, revoke: str | None, **_: Any) -> None:
        user = _account(username)
        if make is not None:
            if not user.is_active:
                raise UserError(f"The account {user} is not active, so a token would not work.")
            self.stdout.write(make_token(user, make))
            self.say("Keep this token now. It is not shown again.")
        elif revoke is not None:
            deleted, _ = tokens_of(user).filter(name=plain_name(revoke)).delete()
            if not deleted:
                raise UserError(f"{user} has no token named {revoke!r}.")
            self.say(f"{revoke} is revoked.")
        else:
            for token in tokens_of(user).order_by("pk"):
                used = f"last used {token.used_at:%Y-%m-%d}" if token.used_at else "never used"
                self.stdout.write(f"{token.name}\tmade {token.created_at:%Y-%m-%d}\t{used}")


def _account(username: str) -> User:
    accounts = {user.username: user for user in User.objects.order_by("username")}
    if user := accounts.get(User.normalize_username(username)):
        return user
    hint = f"There are: {some_of(list(accounts), 20)}." if accounts else "Run createsuperuser."
    raise UserError(f"There is no account named {username!r}. {hint}")
