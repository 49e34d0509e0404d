import json

import numpy as np

from cbir.lib.charts import PALETTE, Chart, Line


def test_numpy_values_and_gaps_become_json_and_words_stay_text():
    y = np.array([0.5, np.nan], np.float32)
    chart = Chart("<b>", "x", "y", [Line("<a href>", PALETTE[0], np.arange(2), y, y - 0.25, y)])

    band, curve = json.loads(json.dumps(chart.figure, allow_nan=False))["data"]

    assert (curve["x"], curve["y"], curve["name"]) == ([0, 1], [0.5, None], "&lt;a href&gt;")
    assert (band["x"], band["y"]) == ([0, 1, 1, 0], [0.5, None, None, 0.25])
