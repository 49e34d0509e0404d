import pytest

from cbir.regions import encoder_store
from tests.retrieval.prediction.scenes import ColourEncoder


@pytest.fixture
def encoder(monkeypatch):
    stand_in = ColourEncoder()
    encoder_store.encoder_folder().mkdir(parents=True)
    monkeypatch.setattr(encoder_store, "_load", lambda *_: stand_in)
    return stand_in
