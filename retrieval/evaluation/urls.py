from django.urls import path

from retrieval.evaluation.pages import comparing, dashboard, drill_down, run_page

app_name = "evaluation"

_RUNS = "collections/<int:collection_id>/evaluation/"
_RUN = f"{_RUNS}<int:run_id>/"

urlpatterns = [
    path(_RUNS, dashboard.runs, name="runs"),
    path(f"{_RUNS}start/", dashboard.start, name="start"),
    path(f"{_RUNS}labels/", dashboard.upload_labels, name="labels"),
    path(f"{_RUNS}compare/", comparing.compare_runs, name="compare"),
    path(_RUN, run_page.show, name="run"),
    path(f"{_RUN}change/", dashboard.change, name="change"),
    path(f"{_RUN}queries/", drill_down.queries, name="queries"),
    path(f"{_RUN}export/", run_page.export, name="export"),
]
