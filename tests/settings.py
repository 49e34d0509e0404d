"""The product's settings, on a throwaway data folder."""

import atexit
import os
import shutil
import tempfile
from pathlib import Path

_services = ("DATABASE_URL", "BROKER_URL", "STORAGE_URL")
for name in (*_services, "SECRET_KEY", "DEBUG", "HTTPS_URL", "IMPORT_FOLDERS"):
    os.environ.pop(f"LOOKALIKE_{name}", None)
for name in [name for name in os.environ if name.startswith("AWS_")]:
    del os.environ[name]
os.environ["AWS_EC2_METADATA_DISABLED"] = "true"
os.environ["AWS_CONFIG_FILE"] = os.environ["AWS_SHARED_CREDENTIALS_FILE"] = os.devnull
# As the `lookalike` command sets them. Idle pools spin on the cores that other tests need.
for name in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"):
    os.environ.setdefault(name, "1")
os.environ["LOOKALIKE_DATA"] = tempfile.mkdtemp(prefix="lookalike-tests-")
atexit.register(shutil.rmtree, os.environ["LOOKALIKE_DATA"], ignore_errors=True)

ON_SERVERS = bool(os.environ.get("LOOKALIKE_TEST_ON_SERVERS"))
"""PostgreSQL and S3. conftest.py starts them, and fills in where they are."""
if ON_SERVERS:
    os.environ["LOOKALIKE_DATABASE_URL"] = "postgresql://lookalike@%2Fnot-started/lookalike"

from cbir.settings import *  # noqa: E402, F403
from cbir.settings import DATA_DIR, DATABASES  # noqa: E402

BUILDS = Path(os.environ.setdefault("LOOKALIKE_TEST_BUILDS", str(DATA_DIR / "builds")))
"""What is built once. pytest's workers inherit the folder, and CI names one for all its passes."""

if ON_SERVERS:
    del os.environ["LOOKALIKE_DATABASE_URL"]
else:
    # A file, so that the threads of a command share it as they do in use.
    DATABASES["default"]["TEST"] = {"NAME": str(DATA_DIR / "test.sqlite3")}
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
WHITENOISE_AUTOREFRESH = True  # Or each test client would list every static file.
