import pytest

from cbir.library.models import Collection, Role
from tests.api.calling import Caller
from tests.cbir.library.test_access import signed_in


@pytest.fixture
def birds(db):
    return Collection.objects.create(name="birds")


def leave(client, collection, how, user=None):
    user, page = user or client.user, f"/collections/{collection.pk}/members/"
    if how == "demote":
        return client.post(page, {"user": user.username, "role": Role.EDITOR}, follow=True)
    return client.post(f"{page}{collection.members.get(user=user).pk}/remove/", follow=True)


@pytest.mark.parametrize("how", ["demote", "remove"])
def test_the_only_active_owner_stays(birds, how):
    ada, ben = (signed_in(name, birds, Role.OWNER) for name in ("ada", "ben"))
    for ben.user.is_active in (False, True):
        ben.user.save()
        assert ("ada is the only owner" in leave(ada, birds, how).text) != ben.user.is_active
        assert (birds.role_of(ada.user) == Role.OWNER) != ben.user.is_active


@pytest.mark.parametrize("how", ["demote", "remove"])
def test_an_admin_may_take_over_from_the_only_owner(birds, admin_client, how):
    ada = signed_in("ada", birds, Role.OWNER)
    leave(admin_client, birds, how, ada.user)
    assert birds.role_of(ada.user) != Role.OWNER


def test_the_only_owner_stays_through_the_api(birds):
    api = Caller("ada", birds, Role.OWNER)
    assert "only owner" in api.refused(400, "delete", f"members/{birds.members.get().pk}")
    assert "only owner" in api.refused(
        400, "post", "members", {"username": "ada", "role": "viewer"}
    )
    assert api("post", "members", {"username": "ada", "role": "owner"})["role"] == "owner"
