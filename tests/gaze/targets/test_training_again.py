from importlib import import_module

import pytest
from django.apps import apps

from cbir.jobs import claims
from cbir.jobs.tasks import work
from cbir.library.models import Collection, Role
from gaze.formats.recording import Source
from gaze.sessions import erase_viewer
from gaze.targets.jobs import start_report
from gaze.targets.models import Report, StoredModel, Training
from gaze.targets.relevance import copy_models, model_of, record_training, use_models
from tests.api.calling import Caller
from tests.gaze.planted import model_of_weights


@pytest.mark.parametrize(
    ("kind", "page"), [(Report.Kind.COMPARISON, "tasks"), (Report.Kind.RELEVANCE, "relevance")]
)
def test_the_old_table_stays_until_the_new_one_is_ready(searched, admin_client, kind, page):
    def shown():
        context = admin_client.get(f"/collections/{searched.pk}/targets/{page}/").context
        assert context["table"]
        return context["report"], bool(context["progress"])

    first, _ = start_report(searched, kind, Source.GAZE)
    work()
    stopped, _ = start_report(searched, kind, Source.GAZE)
    assert shown() == (first, True)
    claims.cancel(stopped.job_subject)
    assert shown() == (first, False)
    last, _ = start_report(searched, kind, Source.GAZE)
    work()
    assert shown() == (last, False)
    assert Report.objects.get() == last


@pytest.mark.parametrize(("accuracy", "stays"), [(0.1, False), (1.01, True), (None, True)])
def test_a_worse_model_replaces_a_better_one_only_when_asked(
    searched, run, admin_client, accuracy, stays
):
    record_training(searched, Source.POINTER, old := model_of_weights(), [], accuracy)
    use_models(searched, [old])
    said = run("train_relevance", "pairs").err
    scores = Report.objects.get().result["rows"][0]["scores"]
    assert {score["interval"] for score in scores.values()} == {None}  # Three photos are too few.
    page = f"/collections/{searched.pk}/targets/relevance/"
    offered = "Use the new model" in admin_client.get(page).text
    assert [model_of(searched) == old, "--replace" in said, offered] == [stays] * 3
    admin_client.post(f"{page}change/", {"action": "use-trained"})
    assert model_of(searched) != old


def test_the_command_and_the_job_replace_a_model_on_request(searched, run):
    use_models(searched, [old := model_of_weights()])
    run("train_relevance", "pairs", "--replace")
    assert model_of(searched) != old
    use_models(searched, [old])
    start_report(searched, Report.Kind.RELEVANCE, Source.GAZE, replace_models=True)
    work()
    assert model_of(searched) != old


@pytest.mark.parametrize("has_report", [True, False])
def test_models_of_an_earlier_version_are_traced_to_their_viewers(searched, run, has_report):
    run("train_relevance", "pairs")
    copy_models(searched, other := Collection.objects.create(name="other"))
    use_models(other, [foreign := model_of_weights("images")])
    Collection.objects.filter(pk=searched.pk).update(name="renamed")
    StoredModel.objects.update(training=None)
    Training.objects.all().delete()
    if not has_report:
        Report.objects.all().delete()
    import_module("gaze.targets.migrations.0004_trace_earlier_models").trace_models(apps, None)
    training = searched.relevance_models.get(unit="targets").training
    assert (training.digest, training.accuracy) == (model_of(searched).digest, has_report or None)
    erase_viewer(searched, "V1")
    assert StoredModel.objects.get().values == foreign.model_dump(mode="json")


def test_the_api_keeps_the_old_result_and_replaces_a_model_on_request(searched):
    api, report = Caller("editor", searched, Role.EDITOR), "targets/report"
    use_models(searched, [old := model_of_weights()])
    assert api("post", report, {"kind": "relevance"})["previous_result"] is None
    work()
    first = api("get", f"{report}?kind=relevance")["result"]
    assert model_of(searched) == old

    again = api("post", report, {"kind": "relevance", "replace_models": True})
    assert (again["result"], again["previous_result"]) == (None, first)
    work()
    done = api("get", f"{report}?kind=relevance")
    assert (bool(done["result"]), done["previous_result"]) == (True, None)
    assert model_of(searched) != old
