import json

from cbir.jobs.tasks import work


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


def test_a_run_that_cannot_start_says_why(api):
    assert "no queries" in api.refused(400, "post", "evaluations")
    assert "there is no 'best'" in api.refused(400, "post", "evaluations", {"methods": ["best"]})
