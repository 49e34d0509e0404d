import numpy as np
from playwright.sync_api import expect

from tests.end_to_end.lab import wait_until
from tests.end_to_end.test_browser import create_admin
from tests.gaze.planted import as_csv, simulated_looks
from tests.photos import LEFT, RIGHT, write_pairs

FIT_IN_HAND = (
    "SELECT b.id, attempts FROM jobs_batch b JOIN jobs_job j ON j.id = job_id "
    "WHERE kind = 'target-fitting' AND state = 'running'"
)


def test_the_only_worker_reads_an_upload_during_a_long_fit(lab, page, write):
    centres = np.array([LEFT, RIGHT])
    looks = simulated_looks(np.random.default_rng(0), centres, {"a": 1}, viewers=1000, spread=5)
    lab.run("import_images", "pairs", write_pairs(lab.folder / "pairs"))
    lab.run("import_gaze", "pairs", write("many.csv", as_csv({"red-blue.png": looks})))
    lab.sql(
        'INSERT INTO targets_targetsettings (collection_id, "values") '
        """SELECT id, '{"regions": 50, "chains": 16, "sweeps": 20000}' """
        "FROM library_collection WHERE name = 'pairs'"
    )
    create_admin(page, lab.serve().link)
    wait_until(lambda: lab.sql(FIT_IN_HAND))
    fit = lab.sql(FIT_IN_HAND)

    page.get_by_role("link", name="pairs").click()
    page.get_by_role("link", name="Gaze").click()
    page.wait_for_load_state()
    page.get_by_label("Choose files").set_input_files(
        write("few.csv", as_csv({"green-red.png": looks[:1]}))
    )
    expect(page.get_by_role("heading", name="Check before saving")).to_be_visible()
    assert lab.sql(FIT_IN_HAND) == fit
