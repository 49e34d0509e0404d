"""The `lookalike` command, which is also `manage.py`."""

import io
import os
import sys


def main() -> None:
    os.environ["DJANGO_SETTINGS_MODULE"] = "cbir.settings"
    # Work is spread one image or request a core; pools inside the libraries would only compete.
    for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"):
        os.environ.setdefault(variable, "1")
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A photo's name may have letters that the terminal's encoding lacks.
        sys.stdout.reconfigure(errors="backslashreplace")

    from django.core.exceptions import ImproperlyConfigured
    from django.core.management import execute_from_command_line

    try:
        import cbir.settings  # noqa: F401  Django would report a bad setting as an unknown command.

        execute_from_command_line(sys.argv)
    except ImproperlyConfigured as error:
        sys.exit(str(error))
    except KeyboardInterrupt:
        sys.exit(130)
