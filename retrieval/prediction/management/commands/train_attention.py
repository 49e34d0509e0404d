from argparse import ArgumentParser
from typing import Any

from cbir.command import LookalikeCommand
from cbir.errors import UserError
from cbir.jobs.running import see_through
from cbir.library.names import find_collection
from cbir.regions.encoder_store import prepare_encoder
from cbir.regions.indexing import queue_indexing
from retrieval.prediction.learning import predictor_of
from retrieval.prediction.relearning import learn_now
from retrieval.prediction.words import summary, why_unavailable


class Command(LookalikeCommand):
    help = "Learn from a collection's gaze where people look, for photos that have none."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("name", metavar="COLLECTION")
        parser.add_argument("--json", action="store_true")

    def handle(self, *, name: str, **options: Any) -> None:
        collection = find_collection(name)
        prepare_encoder(download=False)
        see_through(queue_indexing(collection), "Indexing", "image")
        learn_now(collection)
        predictor = predictor_of(collection)
        if predictor is None:
            raise UserError(why_unavailable(collection, None))
        if not options["json"]:
            self.stdout.write(summary(predictor))
            return
        overlap = dict(predictor.check_json)
        self.print_json(
            {
                "learned_from": predictor.source,
                "images": predictor.images,
                "used": overlap.pop("passed"),
                "overlap": overlap,
            }
        )
