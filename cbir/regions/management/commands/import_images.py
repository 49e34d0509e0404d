from argparse import ArgumentParser
from datetime import datetime
from pathlib import Path
from typing import Any

from django.utils import timezone
from tqdm import tqdm

from cbir.command import LookalikeCommand
from cbir.errors import UserError
from cbir.jobs.running import see_through
from cbir.library.folders import find_files
from cbir.library.importing import ImportReport, import_files
from cbir.library.labelling.options import LabelOptions
from cbir.library.models import Collection
from cbir.library.names import find_collection, find_or_create_collection
from cbir.regions.encoder_store import NO_MODEL_NOTICE, ModelUnavailable, prepare_encoder
from cbir.regions.indexing import count_cancelled, queue_indexing, stuck_images
from cbir.regions.text_indexing import see_text_through
from cbir.wording import count_of, some_of


class Command(LookalikeCommand):
    help = "Add photos to a collection, creating it if it is new, and index them."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("name", metavar="COLLECTION")
        parser.add_argument("paths", metavar="PATH", nargs="*", type=Path, help="files or folders")
        LabelOptions.add_to(parser)
        parser.add_argument(
            "--no-wait", action="store_true", help="leave the indexing to the server's workers"
        )

    def handle(self, *, name: str, paths: list[Path], no_wait: bool, **options: Any) -> None:
        # The label files are read first, so that a mistake in one shows before the long part.
        labels = LabelOptions(options)
        if paths:
            collection = self.import_paths(name, paths, wait=not no_wait)
        elif labels.are_asked_for:
            collection = find_collection(name)
        else:
            raise UserError("Name a file or folder to import, or give --keywords or --objects.")
        labels.apply(collection, self.stdout.write, self.say)

    def import_paths(self, name: str, paths: list[Path], *, wait: bool) -> Collection:
        files = find_files(paths)
        if not files:
            raise UserError(f"There are no files in {some_of(list(map(str, paths)))}.")
        collection = find_or_create_collection(name)
        started = timezone.now()
        report = import_files(collection, tqdm(files, "Reading", unit="file", mininterval=1))
        if wait and not prepare_encoder():
            self.say(NO_MODEL_NOTICE)
        jobs = queue_indexing(collection, retry_failed=True)
        while wait and jobs:
            see_through(jobs, "Indexing", "image")
            # A worker may have begun a batch before the model was ready.
            jobs = queue_indexing(collection, resume=False)
        if cancelled := count_cancelled(collection):
            self.say(f"Indexing was cancelled with {count_of(cancelled, 'image')} to go.")
        if wait:
            try:
                see_text_through(collection)
            except ModelUnavailable as problem:
                self.say(f"Words will not find the new photos yet. {problem}")
        self.report_images(collection, report, started)
        return collection

    def report_images(
        self, collection: Collection, report: ImportReport, started: datetime
    ) -> None:
        failed = collection.failed_files.filter(failed_at__gte=started).values_list("name", "cause")
        failures = [*failed, *stuck_images(collection)]
        for name, cause in failures:
            self.say(f"Could not read {name}: {cause}.")
        for name, new_name in report.renamed.items():
            self.say(f"A different {name} is already there, so this one is named {new_name}.")
        if report.passed_over:
            self.say(f"Passed over, as not images: {some_of(report.passed_over)}.")
        added = len(set(report.added) & set(collection.images.values_list("pk", flat=True)))
        self.stdout.write(
            f"{collection}: {count_of(added, 'image')} added, "
            f"{report.already_there:,} already there, {len(failures):,} failed."
        )
        if not added and not report.already_there:
            raise UserError("None of the files is an image that can be read.")
