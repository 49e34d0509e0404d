from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from cbir.command import LookalikeCommand
from cbir.errors import UserError
from cbir.library.names import find_collection
from retrieval.evaluation import quality, speed

BENCHMARKS = {
    "boxes": quality.boxes,
    "no-attention": quality.no_attention,
    "index": speed.indexing,
    "stored-search": speed.stored_search,
}


class Command(LookalikeCommand):
    help = "Measure the quality or the speed of search on an imported collection."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("benchmark", choices=["attended", *BENCHMARKS])
        parser.add_argument("--collection", metavar="C", required=True)
        parser.add_argument("--images", metavar="N", type=int, help="use N, evenly spaced")
        parser.add_argument("--queries", metavar="FILE", type=Path, help="image,viewer,label")
        parser.add_argument("--json", action="store_true")

    def handle(self, *, benchmark: str, images: int | None, **options: Any) -> None:
        collection = find_collection(options["collection"])
        if images is not None and images < 1:
            raise UserError("--images must be 1 or more.")
        if benchmark != "attended":
            rows = BENCHMARKS[benchmark](collection, images)
        elif options["queries"]:
            rows = quality.attended(collection, options["queries"], images)
        else:
            raise UserError("attended needs --queries, a CSV file of image,viewer,label.")
        if options["json"]:
            self.print_json({"benchmark": benchmark, "collection": collection.name, "rows": rows})
        else:
            self.print_table(rows)

    def print_table(self, rows: list[quality.Row]) -> None:
        lines = [list(rows[0])] + [
            [f"{value:.3f}" if isinstance(value, float) else str(value) for value in row.values()]
            for row in rows
        ]
        widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
        for line in lines:
            self.stdout.write("  ".join(map(str.ljust, line, widths)).rstrip())
