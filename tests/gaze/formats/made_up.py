"""Small made-up exports, with the traps that the real samples lack."""

import json


def table(*rows, between="\t"):
    return "".join(row.replace("|", between) + "\n" for row in rows)


def two_looks(step_ms):
    """Time, x and y: 400 ms at (100, 200), then 400 ms at (600, 300)."""
    return [(t, *((100, 200) if t < 400 else (600, 300))) for t in range(0, 800, step_ms)]


PRO_LAB = table(
    "Recording timestamp [ms]|Participant name|Event|Event value|Presented Media name|"
    "Presented Media width|Presented Media height|Presented Media position X [DACS px]|"
    "Presented Media position Y [DACS px]|Eye movement type|Eye movement type index|"
    "Gaze event duration [ms]|Fixation point X [MCS norm]|Fixation point X [DACS px]|"
    "Fixation point Y [DACS px]|Group",
    "0|ann|||cross.png|400|200|100|50|Fixation|1|150|0,5|300|150|a",
    "90|ann|Custom|TASK warm||||||Fixation|1|150|0,5|300|150|a",
    "100|ann|||red-blue.png|400|200|100|50|Fixation|1|150|0,5|300|150|a",
    "150|ann|||red-blue.png|400|200|100|50|Saccade|1|50||||a",
    "200|ann|||red-blue.png|400|200|100|50|Fixation|2|300|0,25|200|150|a",
    '300|ann|KeyboardEvent|"||||||Fixation|2|300|0,25|200|150|a',
    "500|ann|||red-blue.png|400|200|100|50|Fixation|3|100||20|20|a",
    "600|ann|||red-blue.png|400|200|100|50|Fixation|4|500|0,75|400|100|a",
    "800|ann|||cross.png|400|200|100|50|Fixation|4|500|0,75|400|100|a",
    "0|007|||red-blue.png|400|200|100|50|Fixation|1|250|0,9|460|230|b",
)

ASC = table(
    "** CONVERTED FROM s1.edf",
    "MSG|900 DISPLAY_COORDS = 0 0 1920 1080",
    "MSG|950 TRIALID 1",
    "START|1000 |LEFT|RIGHT|EVENTS",
    "EVENTS|GAZE|LEFT|RIGHT|RATE|500.00",
    "MSG|1110 10 !V IMGLOAD CENTER my images/red-blue.png",
    "EFIX L 1000|1198|200|960.0|540.0|900",
    "EFIX R 1000|1198|200|961.0|541.0|900",
    "EFIX L 1250|1548|300|910.0|540.0|900",
    "EFIX R 1250|1548|300|911.0|541.0|900",
    "EFIX L 1600|1648|50|.|.|0",
    "END|2000 |EVENTS",
    "MSG|2010 !V TRIAL_VAR goal warm",
    "MSG|2950 TRIALID 2",
    "START|3000 |RIGHT|EVENTS",
    "EFIX R 3100|3398|300|700.0|500.0|900",
    "END|4000 |EVENTS",
    "MSG|4010 !V TRIAL_VAR picture green-red.png",
)

ASC_SAMPLES = table(
    "START|0 |LEFT|RIGHT|SAMPLES",
    *(f"{t}|.|.|0.0|{x}|{y}|900.0|....." for t, x, y in two_looks(4)),
    "END|800 |SAMPLES",
)

STUDIO_SAMPLES = table(
    "ParticipantName|RecordingTimestamp|MediaName|GazePointX (ADCSpx)|GazePointY (ADCSpx)",
    *(f"00|{t}|a.png|{x}|{y}" for t, x, y in two_looks(8)),
)

SMI_SAMPLES = table(
    "## [iView]",
    "## Subject:|p1",
    "## Calibration Area:|1280|1024",
    "Time|Type|Trial|L Raw X [px]|L POR X [px]|L POR Y [px]",
    "0|MSG|1|# Message: a.png",
    *(f"{t * 1000}|SMP|1|5.00|{x}.00|{y}.00" for t, x, y in two_looks(4)),
)

SMI_TABLE = table(
    "RecordingTime [ms]|Trial|Stimulus|Participant|Category Right|Index Right|"
    "Point of Regard Right X [px]|Point of Regard Right Y [px]",
    *(f"{t}|1|a.png|p1|Fixation|{1 + t // 400}|{x}|{y}" for t, x, y in two_looks(20)),
    "800|1|a.png|p1|Blink|1|5|5",
    "0|1|a.png|p2|Blink|1|5|5",
)

REPORT = table(
    "Subject|CURRENT_FIX_START|CURRENT_FIX_X|CURRENT_FIX_Y|CURRENT_FIX_DURATION|pic|goal",
    "s1|10|50,5|50|200|red-blue.png|warm",
    "s1|300|.|.|100|red-blue.png|warm",
    "s1|20|150|50|300|red-blue.png|warm",
    "s2|20|150|60|400|green-red.png|cool",
)

NEON = table(
    "section id|recording id|fixation id|start timestamp [ns]|duration [ms]|"
    "fixation detected in reference image|fixation x [px]|fixation y [px]",
    "s1|r1|1|1.67041E+18|200|TRUE|50|60",
    "s1|r1|2|1.67041E+18|300|FALSE|70|60",
    "s2|r2|1|1.67041E+18|400|true|150|60",
    between=",",
)
NEON_SECTIONS = "section id,wearer name\ns1,ann\ns2,bob\n"

PUPIL_CORE = table(
    "id|start_timestamp|duration|norm_pos_x|norm_pos_y|on_srf",
    "1|10.0|200|0.25|0.9|True",
    "1|10.0|200|0.26|0.91|True",
    "2|10.5|300|1.5|0.5|False",
    between=",",
)

GAZEPOINT = table(
    "TIME|FPOGX|FPOGY|FPOGS|FPOGD|FPOGV|",
    "0.1|0.2|0.2|0.0|0.1|1|",
    "0.2|0.25|0.5|0.0|0.2|1|",
    "0.3|0.9|0.9|0.0|0.2|0|",
    "0.6|0.75|0.5|0.3|0.3|1|",
    between=",",
)


def jspsych_run(name):
    samples = [{"t": t, "x": x, "y": y} for t, x, y in two_looks(32)]
    places = {"a": (0, 150, 200, 250), "b": (500, 250, 700, 350)}
    return [
        {"trial_index": 0, "note": f"before {name} is named"},
        {"trial_index": 1, "response": {"participant_id": name}},
        {
            "trial_index": 2,
            "stimulus": "<img id='a' src='red-blue.png'><img id=b src=\"green-red.png\">",
            "webgazer_data": [{"t": None, "x": 1, "y": 1}, *samples, samples[-1]],
            "webgazer_targets": [
                {"selector": f"#{key}", "left": x, "top": y, "right": right, "bottom": bottom}
                for key, (x, y, right, bottom) in places.items()
            ],
        },
    ]


JSPSYCH = json.dumps(jspsych_run("ann") + jspsych_run("bob"))

UNKNOWN = "Who;Pic;T;GX;GY\n" + "".join(
    f"{who};red-blue.png;{t / 1000:.4f};{x // 4};{y // 4}\n"
    for who in ("ann", "bob")
    for t, x, y in two_looks(4)
)

ALL = {
    name: text for name, text in list(globals().items()) if name.isupper() and isinstance(text, str)
}
