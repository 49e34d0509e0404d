"""The body of the process that builds the text model. Django is not set up when it is imported."""

import logging
import signal


def prepare_alone() -> None:
    # Ctrl-C reaches the whole process group. The server ends this process as it exits.
    signal.signal(signal.SIGINT, signal.SIG_IGN)

    import django

    django.setup()
    from cbir.regions.encoder_store import ModelUnavailable
    from cbir.regions.text_model import prepare_text_model

    try:
        prepare_text_model()
    except ModelUnavailable as problem:
        logging.getLogger(__name__).warning("%s", problem)
