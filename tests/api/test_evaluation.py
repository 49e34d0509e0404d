import json

from cbir.jobs.tasks import work
from cbir.library.models import Keyword


def test_a_run_gives_the_figures_of_the_command(api, filled, run):
    started = api("post", "evaluations", {"methods": ["default", "random"], "seed": 3})
    address = f"evaluations/{started['id']}"
    assert (started["state"], started["progress"]["finished"]) == ("running", 0)
    assert "still running" in api.refused(409, "get", f"{address}/results")
    work()
    assert [each["state"] for each in api("get", "evaluations")["items"]] == ["done"] * 2

    printed = run("evaluate", "pairs", "--run", started["id"], "--baseline", "default", "--json")
    assert api("get", f"{address}/results?baseline=default") == json.loads(printed.out)
    assert "Choose from" in api.refused(400, "get", f"{address}/results?baseline=ren2015")
    assert "Choose from" in api.refused(400, "get", f"{address}/results?measure=luck")

    again = f"evaluations/{api('post', 'evaluations')['id']}"
    assert api("post", f"{again}/cancel")["state"] == "stopped"
    assert "cancelled" in api.refused(409, "get", f"{again}/results")
    api("delete", again)
    api.refused(404, "get", again)


def test_a_run_says_when_it_is_out_of_date(api, filled):
    address = f"evaluations/{api('post', 'evaluations', {'methods': ['random']})['id']}"
    work()
    assert api("get", address)["out_of_date"] == []
    Keyword.objects.create(image=filled.images.first(), word="newer")
    filled.mark_changed()
    listed, figures = api("get", "evaluations")["items"][0], api("get", f"{address}/results")
    for run in (api("get", address), listed, figures["run"]):
        assert run["out_of_date"] == ["keywords"]


def test_a_run_that_cannot_start_says_why(api):
    assert "no queries" in api.refused(400, "post", "evaluations")
    assert "there is no 'best'" in api.refused(400, "post", "evaluations", {"methods": ["best"]})
