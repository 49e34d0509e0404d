import json

import pytest

from gaze.targets.relevance import use_models
from tests.gaze.planted import model_of_weights, searching_csv, target_boxes_csv


def test_weightings_are_scored_against_dwell_but_not_by_a_model_on_its_own_data(
    model, pairs, run, write
):
    run("import_gaze", "pairs", write("gaze.csv", searching_csv()))
    run("import_images", "pairs", "--objects", write("objects.csv", target_boxes_csv()))
    queries = write("queries.csv", "image,viewer,label\nred-blue,V1,red")
    command = "benchmark", "target-search", "--collection", "pairs", "--queries", queries, "--json"
    run("train_relevance", "pairs")
    assert "trained its own" in run(*command).error

    use_models(pairs, [model_of_weights(last_index=4)])
    rows = [
        row for row in json.loads(run(*command).out)["rows"] if row["attention"] == "one viewer"
    ]
    # One of the three other photos holds red, and all three are within the first ten.
    assert {row["by"]: row["value"] for row in rows} == dict.fromkeys(
        ("dwell", "targets", "relevance"), 0.1
    )


@pytest.mark.sqlite_only
def test_the_sampler_is_timed_beside_its_peer(pairs, run, write):
    run("import_gaze", "pairs", write("gaze.csv", searching_csv()))
    result = run("benchmark", "targets", "--collection", "pairs", "--images", 2, "--json")
    rows = json.loads(result.out)["rows"]
    assert [row["images"] for row in rows] == [2, 2, 2]
    assert "BayesianGaussianMixture" in rows[-1]["case"]
