import pytest


@pytest.fixture
def viewed(pairs, run, write):
    """`pairs`, with two viewers' simulated gaze: too little for a fit."""
    rows = "red-blue,V0,50,50,300\nred-blue,V1,150,50,200"
    gaze = write("gaze.csv", f"image,viewer,x,y,duration_ms\n{rows}")
    assert not run("import_gaze", "pairs", gaze).error
    return pairs
