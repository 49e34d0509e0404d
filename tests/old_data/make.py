"""Makes a small data folder with this version, for later versions to prove that they open it.

    python -m tests.old_data.make NAME

It writes NAME.zip, which is a backup, and NAME.json, which holds what this version answered and
showed. The photos are made up or scikit-image's, and all the gaze and clicks are simulated.
It needs both models.
"""

import json
import os
import sys
import tempfile
from pathlib import Path
from zipfile import ZipFile

import django


def main(name):
    backup = Path(__file__).with_name(f"{name}.zip")
    if backup.exists():
        sys.exit(f"{backup.name} stands for an earlier version. Keep it, and choose another name.")
    with tempfile.TemporaryDirectory() as scratch:
        os.environ.pop("LOOKALIKE_DATABASE_URL", None)
        os.environ.pop("LOOKALIKE_BROKER_URL", None)
        os.environ["LOOKALIKE_DATA"] = str(Path(scratch, "data"))
        os.environ["DJANGO_SETTINGS_MODULE"] = "cbir.settings"
        django.setup()
        from django.db import connection
        from django.test.utils import setup_test_environment

        from tests.old_data import contents

        setup_test_environment()
        expected = contents.fill(Path(scratch))
        made = Path(contents.run("backup", scratch).strip())
        connection.close()
        with ZipFile(made) as archive:
            everything = b"".join(map(archive.read, archive.namelist()))
        for place in (scratch, Path(__file__).parents[2], Path.home() / ".cache"):
            assert os.fsencode(place) not in everything, f"it would give away {place}"
        backup.write_bytes(made.read_bytes())
    backup.with_suffix(".json").write_text(json.dumps(expected, indent=1) + "\n")


if __name__ == "__main__":
    main(*sys.argv[1:])
