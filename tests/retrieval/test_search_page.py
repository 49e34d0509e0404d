from datetime import timedelta

from django.core.files.storage import default_storage
from django.core.files.uploadedfile import SimpleUploadedFile
from django.utils import timezone

from cbir.library.models import Collection
from retrieval.models import QueryPhoto
from retrieval.uploads import delete_old_uploads
from tests.photos import noise_jpeg


def page_of(collection, name="red-blue.png"):
    return f"/collections/{collection.pk}/search/{collection.images.get(name=name).pk}/"


def test_names_stay_text(pairs, run, write, admin_client):
    markup = "<img src=x>"
    rows = f"image,viewer,task,x,y,duration_ms\nred-blue.png,{markup},{markup},5,5,5"
    run("import_gaze", "pairs", write("g.csv", rows))
    pairs.images.filter(name="green-red.png").update(name=markup)
    pairs.gaze_sessions.update(name=markup)
    Collection.objects.update(name=markup)
    browse = f"/collections/{pairs.pk}/"
    for url in ("/", browse, f"{browse}gaze/", page_of(pairs), f"{page_of(pairs)}?method={markup}"):
        text = admin_client.get(url).text
        assert "&lt;img src=x&gt;" in text
        assert markup not in text


def test_pointer_data_is_not_called_gaze(pairs, run, write, admin_client):
    rows = "image,viewer,source,x,y,duration_ms\nred-blue.png,cy,pointer,5,5,500"
    run("import_gaze", "pairs", write("g.csv", rows))
    caption = admin_client.get(page_of(pairs)).context["columns"][0]["caption"]
    assert caption == "Photos that match the pointer data of cy."


def test_the_page_says_when_there_is_no_model(pairs, admin_client):
    for url in (page_of(pairs), f"/collections/{pairs.pk}/status/"):
        assert "image model is not ready" in admin_client.get(url).text


def test_progress_shows_while_indexing_waits(pairs, run, write, admin_client):
    run("import_images", "pairs", write("new.jpg", noise_jpeg()), "--no-wait")
    assert "Indexing: 0 of 1" in admin_client.get(f"/collections/{pairs.pk}/status/").text
    assert "Only 4 of 5 photos are indexed" in admin_client.get(page_of(pairs, "new.jpg")).text


def test_a_damaged_upload_is_refused_and_a_good_one_expires(pairs, admin_client):
    def upload(content):
        file = SimpleUploadedFile("q.jpg", content)
        return admin_client.post(
            f"/collections/{pairs.pk}/search/upload/", {"photo": file}, follow=True
        )

    assert "Cannot read q.jpg: the file is damaged" in upload(noise_jpeg()[:3000]).text
    assert len(upload(noise_jpeg()).context["answer"].results) == 4
    photo = QueryPhoto.objects.get()
    delete_old_uploads()
    assert default_storage.exists(photo.path)

    QueryPhoto.objects.update(created_at=timezone.now() - timedelta(hours=25))
    delete_old_uploads()
    assert not default_storage.exists(photo.path)
    assert not QueryPhoto.objects.exists()
