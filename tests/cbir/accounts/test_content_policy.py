import pytest
from django.conf import settings
from django.urls import get_resolver, reverse


def policy_of(response):
    return dict(part.split(" ", 1) for part in response["Content-Security-Policy"].split("; "))


@pytest.mark.parametrize(
    "path", ["/", "/accounts/sign-in/", "/admin/", "/study/unknown/", "/none/", "/static/logo.svg"]
)
def test_every_kind_of_page_runs_only_the_sites_own_scripts(admin_client, path):
    policy = policy_of(admin_client.get(path))
    assert (policy["default-src"], policy["script-src"]) == ("'none'", "'self'")
    assert policy["connect-src"] == "'self'"


def test_only_the_search_pages_may_reach_a_tracker(admin_client, pairs):
    search = admin_client.get(reverse("retrieval:image", args=[pairs.pk, pairs.images.first().pk]))
    assert "ws://127.0.0.1:*" in policy_of(search)["connect-src"].split()
    for page in settings.TRACKER_PAGES:
        app, name = page.split(":")
        assert name in get_resolver().namespace_dict[app][1].reverse_dict
