from django.apps import AppConfig


class WordsConfig(AppConfig):
    name = "cbir.words"

    def ready(self) -> None:
        from cbir.jobs.kinds import KINDS, Kind, Queue
        from cbir.jobs.runner import HANDLERS
        from cbir.jobs.sweep import sweeping
        from cbir.words import keywords, vocabulary

        HANDLERS[vocabulary.JOB_KIND] = vocabulary.encode_terms
        HANDLERS[keywords.JOB_KIND] = keywords.label_images
        KINDS[vocabulary.JOB_KIND] = Kind(
            "Reading the vocabulary", "word", cancellable=True, queue=Queue.ANALYSIS
        )
        KINDS[keywords.JOB_KIND] = Kind(
            "Labelling", "photo", cancellable=True, queue=Queue.ANALYSIS
        )
        sweeping.connect(vocabulary.on_sweep)
