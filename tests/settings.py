"""The product's settings, on a throwaway data folder."""

import atexit
import os
import shutil
import tempfile

for name in ("DATABASE_URL", "BROKER_URL", "DEBUG", "HTTPS_URL", "IMPORT_FOLDERS"):
    os.environ.pop(f"LOOKALIKE_{name}", None)
os.environ["LOOKALIKE_DATA"] = tempfile.mkdtemp(prefix="lookalike-tests-")
atexit.register(shutil.rmtree, os.environ["LOOKALIKE_DATA"], ignore_errors=True)

from cbir.settings import *  # noqa: E402, F403
from cbir.settings import DATA_DIR, DATABASES  # noqa: E402

# A file, so that the threads of a command share it as they do in use.
DATABASES["default"]["TEST"] = {"NAME": str(DATA_DIR / "test.sqlite3")}
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
