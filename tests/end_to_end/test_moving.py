import json
import shutil

from tests.end_to_end.lab import Lab

METHODS = "default", "whole-image", "regions-histogram", "ren2015", "salient-objects"


def test_another_install_gives_the_same_results(lab_with_model, shared_data, write):
    """The other has no image model, so whatever is learned must have come in the archive."""
    here, osie = lab_with_model, shared_data / "osie"
    (folder := here.folder / "photos").mkdir()
    names = [shutil.copy(p, folder) and p.name for p in sorted(osie.rglob("*.jpg"))[:26]]
    rows = (osie / "fixations.csv").read_text().splitlines()
    gaze = [rows[0], *(row for row in rows if row.split(",")[0] in names[1:])]
    objects = "--objects", osie / "objects.csv", "--model-labelled-objects"
    here.run("import_images", "osie", folder, *objects, "--keywords", osie / "keywords.csv")
    here.run("import_gaze", "osie", write("gaze.csv", "\n".join(gaze)))
    queries = [{"image": name, "method": method} for name in names[:3] for method in METHODS]
    asked = {"viewer": "V02"}, {"weighting": "targets"}, {"keyword": "person"}, {"fold": True}
    queries += [{"image": names[1], **more} for more in asked]
    queries += [{"image": names[2], "box": [99, 99, 300, 200], "method": "regions-histogram"}]
    batch = write("queries", "\n".join(json.dumps(query | {"top": 25}) for query in queries))

    def answers(lab):
        lines = lab.run("search", "osie", "--batch", batch).stdout.splitlines()
        return [json.loads(line) | {"notices": None} for line in lines]

    expected = answers(here)
    assert [expected[0][key] for key in ("method", "attention")] == [
        "regions-dinov2",
        {"kind": "predicted", "source": "predicted", "learned_from": "gaze", "images": 25},
    ]
    archive = here.run("export_collection", "osie", here.folder).stdout.strip()
    (elsewhere := here.folder / "elsewhere").mkdir()
    there = Lab(elsewhere)
    there.run("import_collection", archive)
    assert answers(there) == expected
