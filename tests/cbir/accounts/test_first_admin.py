import pytest
from django.contrib.auth.models import User
from django.test import Client

from cbir.accounts.first_admin import issue_setup_token

pytestmark = pytest.mark.django_db


def sign_up(client, token, name="ada", password="quiet-heron-42"):
    form = {"username": name, "password1": password, "password2": password}
    return client.post(f"/accounts/set-up/{token}/", form)


def test_the_link_makes_a_signed_in_admin_once(client):
    token = issue_setup_token()
    assert "too short" in sign_up(client, token, password="abc").text
    assert sign_up(client, token).status_code == 302
    assert client.get("/").status_code == 200
    assert sign_up(Client(), token, "eve").status_code == 404
    assert list(User.objects.values_list("username", "is_superuser")) == [("ada", True)]
    assert issue_setup_token() is None


def test_only_the_latest_link_works(client):
    old, _ = issue_setup_token(), issue_setup_token()
    assert [sign_up(client, token).status_code for token in (old, "guess")] == [404, 404]
    assert not User.objects.exists()


def test_a_fragment_request_after_signing_out_reloads_the_page(client):
    response = client.get("/", headers={"HX-Request": "true"})
    assert (response.status_code, response["HX-Refresh"]) == (403, "true")
