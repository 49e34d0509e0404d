from argparse import ArgumentParser
from typing import Any

from cbir.common.command import LookalikeCommand
from cbir.jobs.runner import run_until_done
from cbir.lib.errors import UserError
from cbir.library.names import find_collection
from cbir.regions.encoders.dinov2 import IMAGE_MODEL
from cbir.regions.jobs import queue_indexing
from retrieval.prediction.jobs import learn_now
from retrieval.prediction.training import predictor_of
from retrieval.prediction.wording import summary, why_unavailable


class Command(LookalikeCommand):
    help = "Learn from a collection's gaze where people look, for photos that have none."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("name", metavar="COLLECTION")
        parser.add_argument("--json", action="store_true")

    def handle(self, *, name: str, **options: Any) -> None:
        collection = find_collection(name)
        IMAGE_MODEL.try_to_prepare(download=False)
        run_until_done(queue_indexing(collection), "Indexing", "image")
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
