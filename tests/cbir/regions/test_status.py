from django.db import connection
from django.db.models import Sum
from django.template.defaultfilters import filesizeformat
from django.test.utils import CaptureQueriesContext
from django.urls import reverse

from cbir.library.models import Original, Role
from gaze.sessions import set_excluded
from tests.cbir.library.test_access import signed_in
from tests.photos import encoded, halves

GAZE = """image,viewer,source,x,y,duration_ms
red-blue,A,gaze,5,5,5
red-blue,B,gaze,6,5,5
green-red,A,gaze,7,5,5
blue-yellow,left out,gaze,8,5,5
yellow-white,A,gaze,900,5,5
blue-yellow,P,pointer,9,5,5
"""


def test_the_summary_counts_what_is_there_in_a_fixed_number_of_queries(pairs, run, write):
    client = signed_in("user", pairs, Role.VIEWER)

    def summary():
        with CaptureQueriesContext(connection) as queries:
            names = "regions:status", "gaze:coverage"
            return "".join(client.get(reverse(n, args=[pairs.pk])).text for n in names), len(
                queries
            )

    text, _ = summary()
    size = filesizeformat(Original.objects.aggregate(all=Sum("byte_count"))["all"])
    for fact in (f"{size} of photos", "0 of 4 indexed in full, 4 by", "No gaze", "No failed files"):
        assert fact in text

    run("import_gaze", "pairs", write("g.csv", GAZE))
    set_excluded(pairs.gaze_sessions.get(), "left out", True)
    run("import_images", "pairs", write("copy.png", encoded(halves("red-blue"))))
    pairs.failed_files.create(name="cut.jpg", cause="it is cut short")
    text, queries = summary()
    assert f"{size} of photos" in text
    assert "Gaze on 2 of 5, from 2 viewers" in text
    assert "Pointer data on 1 of 5, from 1 viewer<" in text
    assert "1 file could not be read" in text
    assert "No failed files" not in text

    run("import_images", "pairs", write("more.png", encoded(halves("red-white"))))
    run("import_gaze", "pairs", write("h.csv", GAZE.replace("pointer", "simulated")))
    pairs.failed_files.create(name="empty.jpg", cause="it is empty")
    assert summary()[1] == queries
