import shutil

from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from PIL import Image as Picture

from cbir.library.models import Collection, FailedFile, Image, ObjectBox, Original
from cbir.regions.encoders.dinov2 import IMAGE_MODEL
from cbir.regions.encoders.siglip import WEIGHTS
from cbir.regions.models import Description, Descriptor
from tests.photos import encoded, halves, noise_jpeg, write_pairs


def names():
    return sorted(Image.objects.values_list("name", flat=True))


def test_bad_files_are_named_and_the_rest_go_on(run, write, tmp_path, admin_client):
    write("in/trip/good.jpg", noise_jpeg())
    write("in/no suffix", encoded(halves("red-blue")))
    write("in/cut.jpg", noise_jpeg(1)[:3000])
    write("in/empty.png", b"")
    write("in/notes.txt", "hello")
    write("in/__MACOSX/._good.jpg", "junk")

    result = run("import_images", "c", tmp_path / "in")

    assert (result.out, result.error) == ("c: 2 images added, 0 already there, 2 failed.\n", "")
    assert "Could not read cut.jpg: the file is damaged or cut short" in result.err
    assert "Could not read empty.png: the file is empty" in result.err
    assert "not images: notes.txt." in result.err
    assert names() == ["no suffix", "trip/good.jpg"]
    assert Description.objects.count() == Original.objects.count() == 2
    status = admin_client.get(f"/collections/{Collection.objects.get().pk}/status/").text
    assert "2 files could not be read" in status

    write("in/cut.jpg", noise_jpeg(1))
    assert (
        "1 image added, 2 already there, 1 failed" in run("import_images", "c", tmp_path / "in").out
    )
    assert FailedFile.objects.get().name == "empty.png"
    dismissed = admin_client.post(f"/collections/{Collection.objects.get().pk}/status/")
    assert "could not be read" not in dismissed.text


def test_importing_again_adds_nothing_and_originals_are_unchanged(pairs, run, tmp_path):
    folder = write_pairs(tmp_path / "again")
    assert "0 images added, 4 already there" in run("import_images", "pairs", folder).out
    assert "4 images added" in run("import_images", "other", folder).out
    assert Description.objects.count() == Original.objects.count() == 4
    with default_storage.open(pairs.images.get(name="red-blue.png").original.file.name) as kept:
        assert kept.read() == (folder / "red-blue.png").read_bytes()


def test_different_files_with_one_name_are_both_kept_once(run, write):
    files = write("a/IMG.jpg", noise_jpeg(1)), write("b/IMG.jpg", noise_jpeg(2))
    assert "this one is named IMG (2).jpg" in run("import_images", "c", *files).err
    run("import_images", "c", *files[::-1])
    assert names() == ["IMG (2).jpg", "IMG.jpg"]


def test_odd_shapes_are_indexed(model, run, write):
    sizes = (1, 1), (1, 3000), (5000, 2)
    files = [write(f"{w}x{h}.png", encoded(Picture.new("RGB", (w, h), "red"))) for w, h in sizes]
    assert "3 images added, 0 already there, 0 failed" in run("import_images", "c", *files).out
    assert Description.objects.count() == 6


def test_keywords_and_objects(pairs, run, write):
    keywords = write(
        "k.csv", "image,category,keywords\nred-blue.png,flags, Red ;deep  BLUE\nx,,y\n"
    )
    objects = write(
        "o.csv", "image,label,x,y,width,height,task\nred-blue.png,Red,0,1,100,99,find\n"
    )
    for _ in range(2):
        result = run("import_images", "pairs", "--keywords", keywords, "--objects", objects)
    image = pairs.images.get(name="red-blue.png")
    assert "images that are not there: x" in result.err
    assert (image.category, [k.word for k in image.keywords.all()]) == (
        "flags",
        ["deep blue", "red"],
    )
    assert list(ObjectBox.objects.values_list("label", "y", "height", "task")) == [
        ("red", 1, 99, "find")
    ]


def test_a_mistake_in_the_arguments_creates_nothing(run, write, tmp_path):
    folder = write_pairs(tmp_path / "in")
    assert "no file or folder" in run("import_images", "c", folder, tmp_path / "typo").error
    assert "no column" in run("import_images", "c", folder, "--keywords", write("k", "a,b")).error
    assert not Collection.objects.exists()


def test_weights_with_another_checksum_are_not_used(write, caplog):
    write("models/model.safetensors", "not the weights")
    assert not IMAGE_MODEL.try_to_prepare()
    assert "checksum differs" in caplog.text


def test_the_text_models_weights_are_not_taken_for_damaged_ones(write, caplog):
    with write("models/siglip/model.safetensors", "").open("r+b") as file:
        file.truncate(WEIGHTS.byte_count)
    assert not IMAGE_MODEL.try_to_prepare()
    assert "The image model is not ready: it could not be downloaded" in caplog.text


def test_search_catches_up_once_the_model_is_there(weights, pairs, run, settings):
    assert "image model is not ready" in run("search", "pairs", "red-blue.png").err
    settings.MODEL_DIR.mkdir(exist_ok=True)
    shutil.copy(weights, settings.MODEL_DIR)
    assert '"method": "regions-dinov2"' in run("search", "pairs", "red-blue.png", "--json").out
    assert Description.objects.filter(descriptor=Descriptor.LEARNED).count() == 4


def test_a_lost_original_is_reported_and_its_image_is_kept(
    built_encoder, pairs, run, settings, write
):
    default_storage.delete(pairs.images.get(name="red-blue.png").original.file.name)
    settings.CACHE_DIR = built_encoder.parent
    result = run("import_images", "pairs", write("new.jpg", noise_jpeg()))
    assert "Could not read red-blue.png: FileNotFoundError" in result.err
    assert len(names()) == 5
    assert '"method": "regions-dinov2"' in run("search", "pairs", "new.jpg", "--json").out


def test_an_image_whose_stored_file_was_damaged_keeps_its_gaze(pairs, run, write):
    run("import_gaze", "pairs", write("g.csv", "image,viewer,x,y,duration_ms\nred-blue,V,5,5,5"))
    image = pairs.images.get(name="red-blue.png")
    image.original.descriptions.all().delete()
    default_storage.save(image.original.file.name, ContentFile(b"overwritten"))
    run("search", "pairs", "green-red.png")
    assert pairs.images.get(name="red-blue.png").viewings.count() == 1
