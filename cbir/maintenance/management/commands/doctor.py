from argparse import ArgumentParser
from collections import Counter
from typing import Any

from tqdm import tqdm

from cbir.common.command import LookalikeCommand, migrate_if_needed
from cbir.lib.errors import UserError
from cbir.lib.wording import count_of
from cbir.library.files.decoder import UnreadableImage
from cbir.library.files.storage import require_file_store
from cbir.maintenance.doctor.checks import examine, require_sound_database
from cbir.maintenance.doctor.findings import Finding
from cbir.regions.encoders.dinov2 import IMAGE_MODEL
from gaze.importing.reread import reread_sessions


class Command(LookalikeCommand):
    help = "Mend missing or damaged derived data, and name missing or changed originals."
    migrates_first = False  # The database is checked before anything writes to it.

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--check", action="store_true", help="report, and mend nothing")

    def handle(self, *, check: bool, **_: Any) -> None:
        require_sound_database()
        migrate_if_needed()
        require_file_store()
        if not check:
            IMAGE_MODEL.try_to_prepare(download=False)
        outcomes: Counter[str] = Counter()
        for findings in examine():
            if check:
                outcomes.update(self.report(each) for each in findings if each.is_fault)
            else:
                outcomes.update(map(self.treat, tqdm(findings, "Mending", unit="item", delay=2)))
        misread = list(reread_sessions(record=not check))
        for session, difference in misread:
            self.stdout.write(
                f"The gaze session {session.name} of {session.collection} now reads differently: "
                f"{difference}. It stays as stored, unless you choose Place again on its page."
            )
        if outcomes["made"]:
            self.say("Made the thumbnails, vectors, fits or predictors that were still due.")
        mended = f"Mended {count_of(outcomes['mended'], 'fault')}. " if outcomes["mended"] else ""
        if outcomes["left"]:
            raise UserError(f"{mended}{count_of(outcomes['left'], 'fault')} left.")
        to_check = f"No fault is left, but check {count_of(len(misread), 'gaze session')}."
        self.stdout.write(mended + (to_check if misread else "All is well."))

    def treat(self, finding: Finding) -> str:
        if finding.mend is None:
            return self.report(finding)
        try:
            finding.mend()
        except (OSError, UnreadableImage, UserError) as error:
            self.stdout.write(f"{finding.what} Could not mend it: {error}.")
            return "left"
        if not finding.is_fault:
            return "made"
        self.stdout.write(f"{finding.what} Mended.")
        return "mended"

    def report(self, finding: Finding) -> str:
        self.stdout.write(f"{finding.what} {finding.advice or 'Run without --check to mend it.'}")
        return "left"
