import pytest
from django.contrib.auth.models import User

from cbir.library.models import Collection, Role
from tests.gaze.studies.people import design


@pytest.fixture
def new(pairs):
    return f"/collections/{pairs.pk}/studies/new/"


def test_a_bad_design_is_explained_and_keeps_what_was_typed(pairs, admin_client, new):
    original = pairs.images.first().original
    foreign = Collection.objects.create(name="other").images.create(name="x", original=original)
    for fields, message in [
        ({"images": []}, "Pick at least one photo"),
        ({"images": [foreign.pk]}, "not in this collection"),
        ({"images": ["9" * 30]}, "not in this collection"),
        ({"tasks": " \n "}, "This field is required"),
        ({"tasks": "Look\n" + "a" * 201}, "Prompt 2 is over 200 characters"),
        ({"tasks": "\n".join(map(str, range(21)))}, "20 prompts at most"),
        ({"blur_percent": "nan"}, "Enter a number"),
        ({"seconds_each": 0}, "greater than or equal to 1"),
    ]:
        page = admin_client.post(new, design(pairs, **fields)).text
        assert message in page
        assert "ada@example.org" in page
        assert page.count(" checked>") == (0 if "images" in fields else 4)
    assert not pairs.studies.exists()


def test_prompts_are_tidied(new_study):
    assert new_study(tasks=" Find  red\r\n\r\nFind red\nRelax").tasks == ["Find red", "Relax"]


def test_the_picker_keeps_its_picks_across_filters_and_pages(pairs, admin_client, new, monkeypatch):
    monkeypatch.setattr("gaze.studies.views.editor.PAGE_SIZE", 2)

    def names(**form):
        picker = admin_client.post(new, form, headers={"HX-Request": "true"}).context["picker"]
        return [[i.name.removesuffix(".png") for i in s] for s in (picker.picked, picker.offered)]

    ticked = [pairs.images.get(name="blue-yellow.png").pk]
    assert names(images=ticked) == [["blue-yellow"], ["green-red", "red-blue"]]
    assert names(images=ticked, after="red-blue.png") == [["blue-yellow"], ["yellow-white"]]
    everything_red = names(images=ticked, filter="red", pick="all")
    assert everything_red == [["blue-yellow", "green-red", "red-blue"], []]
    assert names(images=ticked, filter="white", pick="none") == [[], ["yellow-white"]]


@pytest.mark.parametrize(
    ("listening_as", "opened_as", "linked_as", "is_warned"),
    [
        ("127.0.0.1", "localhost:8000", "localhost:8000", True),
        ("[::1]", "[::1]:8000", "[::1]:8000", True),
        ("lab-pc", "localhost:8000", "lab-pc:8000", False),
        ("127.0.0.1", "proxy.example.org", "proxy.example.org", False),
    ],
)
def test_the_editor_is_told_when_the_link_cannot_reach_others(
    study, admin_client, settings, listening_as, opened_as, linked_as, is_warned
):
    settings.ALLOWED_HOSTS = ["localhost", "proxy.example.org", listening_as]
    url = f"/collections/{study.collection_id}/studies/{study.pk}/"
    page = admin_client.get(url, headers={"Host": opened_as}).text
    assert f"http://{linked_as}{study.path}" in page
    assert ("this computer only" in page) == is_warned


def test_only_the_collections_editors_see_the_link(study, client):
    user, own = User.objects.create(username="vi"), Collection.objects.create(name="own")
    study.collection.members.create(user=user, role=Role.VIEWER)
    own.members.create(user=user, role=Role.OWNER)
    client.force_login(user)
    page = client.get(f"/collections/{study.collection_id}/studies/").text
    assert study.name in page
    assert study.token not in page
    assert client.get(f"/collections/{own.pk}/studies/{study.pk}/").status_code == 404
