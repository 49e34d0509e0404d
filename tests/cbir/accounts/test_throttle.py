from datetime import timedelta

import pytest
from django.contrib.auth.models import User
from django.db.models import F
from django.test import Client, RequestFactory

from cbir.accounts import throttle
from cbir.accounts.models import SignInAttempt

PASSWORD = "quiet-heron-42"
PAGE, ADMIN_PAGE = "/accounts/sign-in/", "/admin/login/"


@pytest.fixture(autouse=True)
def ada(db):
    return User.objects.create_superuser("ada", password=PASSWORD)


def sign_in(name="ada", password=PASSWORD, address="192.0.2.1", page=PAGE, client=None, **headers):
    form = {"username": name, "password": password}
    response = (client or Client()).post(page, form, REMOTE_ADDR=address, **headers)
    if response.status_code == 302:
        return "in"
    return "wait" if "Too many wrong passwords" in response.text else "wrong"


def guess(times, **how):
    return [sign_in(password="guess", **how) for _ in range(times)]


def let_pass(minutes):
    SignInAttempt.objects.update(made_at=F("made_at") - timedelta(minutes=minutes))


@pytest.mark.parametrize("name", ["ada", "nobody"])
@pytest.mark.parametrize("page", [PAGE, ADMIN_PAGE])
def test_five_wrong_passwords_close_both_pages_whether_or_not_the_name_exists(page, name):
    assert guess(6, name=name, page=page) == ["wrong"] * 5 + ["wait"]
    assert [sign_in(name, page=each) for each in (PAGE, ADMIN_PAGE)] == ["wait", "wait"]


def test_the_wait_is_stated_and_trying_does_not_lengthen_it(client):
    guess(5, address="127.0.0.1")
    let_pass(7)
    assert set(guess(10, address="127.0.0.1")) == {"wait"}
    assert "again in 3 minutes" in client.post(PAGE, {"username": "ada", "password": "x"}).text
    let_pass(3)
    assert sign_in(address="127.0.0.1") == "in"
    assert not SignInAttempt.objects.exists()


def test_strangers_elsewhere_lock_nobody_out():
    for stranger in range(2, 10):
        guess(5, address=f"192.0.2.{stranger}")
    assert sign_in() == "in"


def test_a_known_browser_is_counted_apart_from_strangers_at_its_address(client):
    sign_in(client=client)
    client.post("/accounts/sign-out/")
    guess(5)
    assert (sign_in(), sign_in(client=client)) == ("wait", "in")
    assert guess(6, client=client) == ["wrong"] * 5 + ["wait"]


def test_being_known_as_oneself_buys_no_guesses_at_another(client, ada):
    eve = User.objects.create_user("eve", password=PASSWORD)
    guess(5)
    assert sign_in("eve", client=client) == "in"
    client.cookies[f"lookalike_known_{ada.pk}"] = client.cookies[f"lookalike_known_{eve.pk}"].value
    assert sign_in(client=client) == "wait"


def test_one_address_cannot_try_every_name():
    assert [sign_in(f"name{n}") for n in range(31)] == ["wrong"] * 30 + ["wait"]


def test_another_spelling_or_a_claimed_address_is_the_same_count():
    guess(5, address="2001:db8::1")
    assert sign_in(" \N{FULLWIDTH LATIN SMALL LETTER A}da ", address="2001:db8::2") == "wait"
    assert sign_in(address="2001:db8::1", HTTP_X_FORWARDED_FOR="192.0.2.9") == "wait"
    assert sign_in(address="2001:db8:0:1::1") == "in"
    guess(5, address="::ffff:192.0.2.1")
    assert (sign_in(), sign_in(address="::ffff:192.0.2.2")) == ("wait", "in")


def test_guesses_count_while_they_are_being_checked():
    request = RequestFactory().post(PAGE)
    for _ in range(5):
        throttle.start_attempt(request, "ada")
    with pytest.raises(throttle.TooManyAttempts):
        throttle.start_attempt(request, "ada")


def test_signing_in_or_a_new_password_starts_the_count_again(ada):
    guess(4)
    assert sign_in() == "in"
    assert guess(6) == ["wrong"] * 5 + ["wait"]
    ada.set_password("another-heron-43")
    ada.save()
    assert sign_in(password="another-heron-43") == "in"


def test_empty_fields_do_not_count_and_nothing_typed_is_kept():
    assert [sign_in(password=""), sign_in(name=""), sign_in(name="a\0")] == ["wrong"] * 3
    sign_in(name=PASSWORD)
    kept = str(SignInAttempt.objects.values().get())
    assert PASSWORD not in kept
    assert "192.0.2.1" not in kept


def test_the_admin_page_still_turns_away_other_users():
    User.objects.create_user("eve", password=PASSWORD)
    assert [sign_in(name, page=ADMIN_PAGE) for name in ("eve", "ada")] == ["wrong", "in"]
