import json

import numpy as np
import pytest
from PIL import Image

from tests.photos import COLOURS

SPOTS = {
    "query": ("red", "white"),
    "same-spot": ("red", "green"),
    "same-ground": ("blue", "white"),
}


@pytest.fixture
def ask(run, tmp_path):
    """Each photo is a square spot on a plain ground."""
    (tmp_path / "spots").mkdir()
    for name, (spot, ground) in SPOTS.items():
        pixels = np.full((192, 192, 3), COLOURS[ground], np.uint8)
        pixels[66:126, 66:126] = COLOURS[spot]
        Image.fromarray(pixels).save(tmp_path / "spots" / f"{name}.png")
    run("import_images", "spots", tmp_path / "spots")
    return lambda method: json.loads(
        run("search", "spots", "query.png", "--method", method, "--json").out
    )


@pytest.mark.parametrize("method", ["salient-objects", "first-salient-object"])
def test_without_boxes_the_spot_that_stands_out_decides(ask, method):
    answer = ask(method)
    assert answer["results"][0]["image"] == "same-spot.png"
    assert answer["results"][0]["matches"][0]["box"] == pytest.approx([66, 66, 60, 60], abs=6)
    assert answer["salient_objects"] == {"object_boxes": 0, "bottom_up_saliency": 3}
    assert "bottom-up saliency in 3 photos" in answer["notices"][-1]
    assert ask("global-histogram")["results"][0]["image"] == "same-ground.png"


def test_boxes_take_the_place_of_saliency_and_the_first_is_the_most_salient(ask, run, write):
    ask("salient-objects")
    boxes = """image,label,x,y,width,height
query,ground,0,0,40,40
query,spot,66,66,60,60
same-ground,ground,150,0,40,40
same-ground,off the photo,500,0,40,40"""
    run("import_images", "spots", "--objects", write("boxes.csv", boxes))

    answer = ask("salient-objects")
    best = answer["results"][0]
    assert (best["image"], best["distance"]) == ("same-ground.png", pytest.approx(0, abs=1e-3))
    assert best["matches"][0]["query_box"] == [0, 0, 40, 40]
    assert best["matches"][0]["box"] == [150, 0, 40, 40]
    assert answer["salient_objects"] == {"object_boxes": 2, "bottom_up_saliency": 1}
    assert ask("first-salient-object")["results"][0]["image"] == "same-spot.png"
