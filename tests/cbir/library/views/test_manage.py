import pytest
from django.urls import reverse

from cbir.library.models import Collection, Role
from tests.cbir.library.test_access import signed_in

pytestmark = pytest.mark.django_db
NEW = "/collections/new/"


def test_the_creator_owns_a_new_collection_and_no_one_else_sees_it(client):
    assert client.post(NEW, {"name": "x"}).url.startswith("/accounts/sign-in/")
    creator = signed_in("creator")
    page = creator.post(NEW, {"name": " Cafe\u0301 <b> "}, follow=True)
    collection = Collection.objects.get()
    assert (collection.name, collection.role_of(creator.user)) == ("Café <b>", Role.OWNER)
    assert "Café &lt;b&gt;" in page.text
    assert "Café" not in signed_in("other").get("/").text


@pytest.mark.parametrize("name", ["", "  ", "a\nb", "a\0b", "x" * 201, "taken"])
def test_a_bad_name_is_refused_and_changes_nothing(name):
    Collection.objects.create(name="taken")
    own = Collection.objects.create(name="own")
    owner = signed_in("owner", own, Role.OWNER)
    for url in (NEW, reverse("library:manage", args=[own.pk])):
        page = owner.post(url, {"name": name})
        assert page.context["form"].errors["name"]
        assert ("That name is taken" in page.text) == (name == "taken")
    assert "<h1>own</h1>" in page.text
    assert sorted(map(str, Collection.objects.all())) == ["own", "taken"]


def test_renaming_keeps_the_address_and_the_count_of_changes():
    collection = Collection.objects.create(name="old", revision=7)
    owner = signed_in("owner", collection, Role.OWNER)
    page = owner.post(reverse("library:manage", args=[collection.pk]), {"name": "new"}, follow=1)
    assert "<h1>new</h1>" in page.text
    assert Collection.objects.values_list("name", "revision").get() == ("new", 7)
