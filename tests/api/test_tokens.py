from django.contrib.auth.models import User
from django.test import Client

from cbir.accounts.models import ApiToken
from tests.api.calling import Caller


def status_with(token):
    return (
        Client().get("/api/collections", headers={"Authorization": f"Bearer {token}"}).status_code
    )


def test_the_page_shows_a_token_once_and_revokes_only_ones_own(client, db):
    client.force_login(User.objects.create(username="user"))
    made = client.post("/accounts/tokens/", {"name": "<b>notebook</b>"})
    secret = made.context["secret"]
    assert secret in made.text
    assert "no-store" in made["Cache-Control"]
    assert secret.removeprefix("lookalike_") not in str(list(ApiToken.objects.values()))
    assert "Never used" in made.text
    assert status_with(secret) == 200

    again = client.post("/accounts/tokens/", {"name": " <b>notebook</b>"}).text
    assert "a token named &lt;b&gt;notebook" in again
    assert "Last used" in again
    assert secret not in again

    other = Caller("other")
    for token in ApiToken.objects.all():
        client.post(f"/accounts/tokens/{token.pk}/revoke/")
    assert (status_with(secret), status_with(other.token)) == (401, 200)
    assert Client().get("/accounts/tokens/").url.startswith("/accounts/sign-in/")


def test_the_command_makes_lists_and_revokes(run):
    assert "createsuperuser" in run("api_token", "user").error
    User.objects.create(username="user")
    secret = run("api_token", "user", "--make", "nightly").out.strip()
    assert status_with(secret) == 200
    assert run("api_token", "user").out.startswith("nightly\tmade")
    assert "1 to 100" in run("api_token", "user", "--make", " ").error
    assert "no token named" in run("api_token", "user", "--revoke", "daily").error
    assert not run("api_token", "user", "--revoke", "nightly").error
    assert status_with(secret) == 401


def test_a_token_needs_an_active_account_and_opens_no_page(db):
    caller = Caller("user")
    assert not caller.send("post", "/api/collections", {"name": "new"}).cookies
    assert caller.client.get("/accounts/tokens/").url.startswith("/accounts/sign-in/")
    assert [status_with(t) for t in ("", "é", ApiToken.objects.get().digest)] == [401] * 3
    User.objects.update(is_active=False)
    assert status_with(caller.token) == 401
