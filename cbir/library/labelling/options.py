"""The label options of `import_images`."""

from argparse import ArgumentParser
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from cbir.errors import UserError
from cbir.jobs.models import failure_of
from cbir.jobs.running import see_through
from cbir.library.labelling.embedded import reading_subject, start_reading
from cbir.library.labelling.files import Kind, apply_file, read_file
from cbir.library.labelling.folder_names import label_by_folders
from cbir.library.models import Collection, Keyword
from cbir.wording import count_of

Printer = Callable[[str], object]
COLUMNS = {
    Kind.KEYWORDS: "image,category,keywords",
    Kind.OBJECTS: "image,label,x,y,width,height,task",
}


class LabelOptions:
    @staticmethod
    def add_to(parser: ArgumentParser) -> None:
        for kind, columns in COLUMNS.items():
            about = f"CSV or xlsx with {columns}, or COCO JSON"
            parser.add_argument(f"--{kind}", metavar="FILE", type=Path, help=about)
            about = f"a model made the --{kind} file; evaluations will say so"
            parser.add_argument(f"--model-labelled-{kind}", action="store_true", help=about)
        about = "add each folder as a keyword, and the innermost as the category"
        parser.add_argument("--folder-labels", action="store_true", help=about)
        about = "add the photos' own IPTC and XMP keywords"
        parser.add_argument("--embedded-keywords", action="store_true", help=about)

    def __init__(self, options: Mapping[str, Any]) -> None:
        """Reads the files."""
        self._options = options
        for kind in Kind:
            if options[f"model_labelled_{kind}"] and not options[kind]:
                raise UserError(f"--model-labelled-{kind} describes a file. Give --{kind} FILE.")
        self._files = {kind: read_file(options[kind], kind) for kind in Kind if options[kind]}
        self.are_asked_for = bool(
            self._files or options["folder_labels"] or options["embedded_keywords"]
        )

    def apply(self, collection: Collection, result: Printer, remark: Printer) -> None:
        """Files go first, since they replace labels and the other sources add to them."""
        for kind, file in self._files.items():
            by_model = self._options[f"model_labelled_{kind}"]
            outcome = apply_file(collection, file, model_labelled=by_model)
            for note in outcome.notes:
                remark(note)
            result(outcome.done)
        if self._options["folder_labels"]:
            result(label_by_folders(collection))
        if self._options["embedded_keywords"]:
            keywords = Keyword.objects.filter(image__collection=collection)
            before = keywords.count()
            see_through(start_reading(collection), "Reading keywords", "image")
            if failure := failure_of(reading_subject(collection)):
                remark(f"Not every photo's keywords were read. {failure}")
            result(f"Added {count_of(keywords.count() - before, 'keyword')} from the photos' own.")
