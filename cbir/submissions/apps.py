from django.apps import AppConfig


class SubmissionsConfig(AppConfig):
    name = "cbir.submissions"

    def ready(self) -> None:
        from cbir.jobs.sweep import sweeping
        from cbir.submissions.claims import delete_expired

        sweeping.connect(delete_expired)
