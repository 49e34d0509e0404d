import pytest
from django.contrib.auth.hashers import make_password
from django.contrib.auth.models import User

from cbir.accounts.tokens import make_token, user_with_token

OLD, NEW = "quiet-heron-42", "another-heron-43"


@pytest.fixture
def ben(db):
    user = User.objects.create_user("ben", password=OLD)
    user.token = make_token(user, "notebook")
    return user


def test_the_page_warns_and_revokes_only_the_users_own(ben, client, admin_user):
    others = make_token(admin_user, "notebook")
    client.force_login(ben)
    assert "revokes your 1 API token" in client.get("/accounts/password/").text
    form = {"new_password1": NEW, "new_password2": NEW}
    client.post("/accounts/password/", form | {"old_password": "wrong"})
    assert user_with_token(ben.token)
    client.post("/accounts/password/", form | {"old_password": OLD})
    assert (user_with_token(ben.token), user_with_token(others)) == (None, admin_user)


@pytest.mark.parametrize(
    "form",
    [
        {"password1": NEW, "password2": NEW, "usable_password": "true"},
        {"usable_password": "false", "unset-password": "1"},
    ],
)
def test_a_reset_in_the_admin_revokes(ben, admin_client, form):
    admin_client.post(f"/admin/auth/user/{ben.pk}/password/", form)
    assert not user_with_token(ben.token)


def test_the_command_revokes(ben, run, monkeypatch):
    monkeypatch.setattr("getpass.getpass", lambda prompt: NEW)
    assert not run("changepassword", "ben").error
    assert not user_with_token(ben.token)


def test_a_new_name_or_a_stronger_hash_revokes_nothing(ben, client):
    ben.first_name = "Ben"
    ben.save()
    weak = make_password(OLD, salt="short")
    User.objects.update(password=weak)
    assert client.login(username="ben", password=OLD)
    assert user_with_token(ben.token).password != weak
