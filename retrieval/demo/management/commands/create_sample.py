from typing import Any

from cbir.common.command import LookalikeCommand
from cbir.regions.jobs import queue_indexing
from retrieval.demo.sample import create_sample


class Command(LookalikeCommand):
    help = "Add the sample collection, as the first `serve` does."

    def handle(self, **_: Any) -> None:
        if collection := create_sample():
            queue_indexing(collection)
