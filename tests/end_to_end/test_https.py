"""The test plays the reverse proxy: plain HTTP on loopback, with a proxy's headers."""

import re
from contextlib import closing
from http.client import HTTPConnection
from urllib.parse import urlencode, urlsplit

import pytest
from django.core.exceptions import ImproperlyConfigured

from cbir.server.environment import https_host_setting

HOST = "lookalike.example.org"
SITE = f"https://{HOST}"
CSRF = "a" * 32
PASSWORD = "quiet-heron-42"


def test_one_setting_puts_the_site_behind_https(lab):
    lab.env["LOOKALIKE_HTTPS_URL"] = SITE
    assert "no issues (0 silenced)" in lab.run("check", "--deploy").stdout
    set_up = urlsplit(lab.serve().link).path
    port = int(re.search(r"proxy at http://127.0.0.1:(\d+)", lab.log.read_text())[1])

    def send(path, form=None, scheme="https", client="192.0.2.1", origin=SITE):
        headers = {
            "Host": HOST,
            "X-Forwarded-Proto": scheme,
            "X-Forwarded-For": client,
            "Origin": origin,
            "Cookie": f"lookalike_csrf={CSRF}",
            "X-CSRFToken": CSRF,
            "Content-Type": "application/x-www-form-urlencoded",
        }
        with closing(HTTPConnection("127.0.0.1", port, timeout=60)) as connection:
            connection.request("POST" if form else "GET", path, urlencode(form or {}), headers)
            response = connection.getresponse()
            response.text = response.read().decode()
        return response

    assert send(set_up, scheme="http").headers["Location"] == SITE + set_up
    account = {"username": "ada", "password1": PASSWORD, "password2": PASSWORD}
    assert send(set_up, account, origin="https://other.example.org").status == 403
    created = send(set_up, account)
    assert created.headers["Strict-Transport-Security"].startswith("max-age=31536000")
    assert ["; Secure" in each for each in created.headers.get_all("Set-Cookie")] == [True] * 3

    # Wrong passwords are counted by the client's address: the last, which the proxy added.
    right = {"username": "ada", "password": PASSWORD}
    for _ in range(5):
        send("/accounts/sign-in/", right | {"password": "guess"})
    assert "Too many" in send("/accounts/sign-in/", right, client="192.0.2.2, 192.0.2.1").text
    assert send("/accounts/sign-in/", right, client="192.0.2.2").status == 302


@pytest.mark.parametrize(
    ("value", "host"),
    [
        ("", None),
        ("https://Lab.Example.org:443/", "lab.example.org"),
        ("https://lab.example.org:8443", "lab.example.org:8443"),
        ("https://[2001:db8::1]", "[2001:db8::1]"),
    ],
)
def test_the_address_is_read_as_a_browser_would_send_it(monkeypatch, value, host):
    monkeypatch.setenv("URL", value)
    assert https_host_setting("URL") == host


@pytest.mark.parametrize("value", ["1", HOST, f"http://{HOST}", f"{SITE}/lab", "https://*"])
def test_a_bad_address_is_refused(monkeypatch, value):
    monkeypatch.setenv("URL", value)
    with pytest.raises(ImproperlyConfigured, match="URL must be like https://"):
        https_host_setting("URL")
