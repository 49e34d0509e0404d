"""Writes known, simulated viewings in each format, varying at random what that format lets vary.

Each image fills a screen of 1000 x 500. A writer gives the files by name, and the flags to use.
"""

import gzip
import json
from dataclasses import dataclass, field
from itertools import count, groupby, pairwise

WIDTH, HEIGHT = 1000, 500
FILL = ["--fit=fill", f"--screen={WIDTH}x{HEIGHT}"]
STEP_MS = 10


@dataclass
class Showing:
    viewer: str
    number: int
    image: str
    start: int
    """On the session's clock."""
    fixations: list
    """x, y, duration and onset."""

    @property
    def length(self):
        return self.fixations[-1][3] + self.fixations[-1][2] + 60

    def samples(self):
        """Time in the trial, and the number of the fixation then, or None."""
        for time in range(0, self.length, STEP_MS):
            now = (n for n, (_, _, d, onset) in enumerate(self.fixations) if 0 <= time - onset < d)
            yield time, next(now, None)


@dataclass
class Written:
    files: dict
    flags: list = field(default_factory=list)
    is_shifted: bool = False
    is_detected: bool = False
    other_eye: bool = False


def study(rng, images):
    """Two viewers. An image may come twice, and twice in a row."""
    showings = []
    for viewer in ("ann", "bob"):
        start = rng.choice([3000, 7_186_000])
        for number in range(1, rng.randint(3, 5)):
            onset, fixations = rng.randrange(20, 200, STEP_MS), []
            for x in rng.sample(range(100, 1000, 200), rng.randint(3, 4)):
                duration = rng.randrange(200, 500, STEP_MS)
                fixations.append((x, rng.randrange(50, 450, 5), duration, onset))
                onset += duration + 100
            showings.append(Showing(viewer, number, rng.choice(images), start, fixations))
            start += showings[-1].length + rng.choice([0, 3000])
    return showings


def by_viewer(showings):
    return [(viewer, list(own)) for viewer, own in groupby(showings, lambda each: each.viewer)]


def lines(rows, between="\t"):
    return "".join(between.join(map(str, row)) + "\n" for row in rows)


def reordered(rng, rows, time):
    order = rng.choice(["as recorded", "reversed", "shuffled", "by time"])
    if order == "by time":
        return sorted(rows, key=lambda row: float(row[time]))
    return {"as recorded": rows, "reversed": rows[::-1]}.get(order) or rng.sample(rows, len(rows))


def spelling(rng):
    return rng.choice(["{}", "img\\{}", "https://lab.example/img/{}?v=2"]).format


FRAMES = {
    "image": lambda x, y: (x / 5, y / 5),
    "screen": lambda x, y: (x, y),
    "screen-from-bottom": lambda x, y: (x, HEIGHT - y),
    "screen-from-centre": lambda x, y: (x - WIDTH / 2, HEIGHT / 2 - y),
    "screen-fraction": lambda x, y: (x / WIDTH, y / HEIGHT),
}


def plain(rng, showings):
    on_session = rng.random() < 0.5
    rows = [
        (s.image, s.viewer, s.number, x / 5, y / 5, duration, onset + s.start * on_session)
        for s in showings
        for x, y, duration, onset in s.fixations
    ]
    header = "image", "viewer", "trial", "x", "y", "duration_ms", "onset_ms"
    text = lines([header, *reordered(rng, rows, 6)], ",").encode()
    files = rng.choice([{"gaze.csv": text}, {"gaze.csv.gz": gzip.compress(text)}])
    return Written(files, is_shifted=on_session)


def mapped(rng, showings, has_samples=False):
    frame = rng.choice(list(FRAMES)[has_samples:])
    unit, ms = rng.choice([("ms", 1), ("s", 1000), ("us", 0.001)])
    on_session, has_header, has_onsets, has_eyes = (rng.random() < 0.5 for _ in range(4))
    pairs = pairwise(showings)
    is_repeated = any((a.viewer, a.image) == (b.viewer, b.image) for a, b in pairs)
    has_trials = rng.random() < 0.5 or (on_session and is_repeated)
    rows = []
    for s in showings:
        zero = s.start * on_session
        found = s.fixations
        if has_samples:
            found = [(*(s.fixations[n][:2] if n is not None else ()), t) for t, n in s.samples()]
        for eye in "LR" if has_eyes else "L":
            for *values, time in found:
                point = FRAMES[frame](*values[:2]) if values else ("NaN", "NaN")
                times = (zero + time) / ms, (values[2] if values[2:] else 0) / ms, zero / ms
                rows.append((s.viewer, s.image, s.number, *point, *times, eye))
    roles = ["viewer", "stimulus", "trial", "x", "y", "time", "duration", "image_onset", "eye"]
    names = ["Who", "Pic", "Nr", "GX", "GY", "T", "Dur", "Shown", "Side"]
    unused = {"trial": has_trials, "duration": not has_samples, "image_onset": has_onsets}
    flags = [
        f"--column={role}={name if has_header else number}"
        for number, (role, name) in enumerate(zip(roles, names, strict=True), 1)
        if unused.get(role, True)
    ]
    rows = reordered(rng, rows, 5) if has_trials else rows
    text = lines([names] * has_header + rows, rng.choice(",\t "))
    return Written(
        {"rig.txt": text},
        [*flags, f"--frame={frame}", f"--time-unit={unit}", *FILL],
        is_shifted=on_session and not (has_samples or has_onsets),
        is_detected=has_samples,
        other_eye=has_eyes and not has_samples,
    )


def mapped_samples(rng, showings):
    return mapped(rng, showings, has_samples=True)


def data_viewer(rng, showings):
    eyes = rng.choice([["LEFT"], ["LEFT", "RIGHT"]])
    rows = [
        (s.viewer, s.number, eye, onset, x + 9 * (eye == "RIGHT"), y, duration, "mask.png", s.image)
        for s in showings
        for eye in eyes
        for x, y, duration, onset in s.fixations
    ]
    header = ["RECORDING_SESSION_LABEL", "TRIAL_INDEX", "EYE_USED"]
    header += [*(f"CURRENT_FIX_{part}" for part in ("START", "X", "Y", "DURATION")), "mask", "pic"]
    flags = FILL + ["--stimulus-column=pic"] * (len({s.image for s in showings}) == 1)
    text = lines([header, *reordered(rng, rows, 3)])
    return Written({"report.xls": text}, flags, other_eye=len(eyes) == 2)


def script(rng):
    """The messages before, at and after an image, in one of the styles that scripts have."""
    return rng.choice(
        [
            (["TRIALID {n}"], ["!V IMGLOAD FILL {image}"], [], []),
            (["TRIALID {n}"], ["!V DRAW_LIST VC_{n}.vcl"], ["!V TRIAL_VAR scene {image}"], []),
            (["TRIAL_VAR_LABELS rt scene"], ["SYNCTIME"], ["!V TRIAL_VAR_DATA 5 {image}"], []),
            (["var eye_used left"], ["go {n}"], ["var picture {image}"], ["--onset-message=go"]),
            ([], ["image_onset {image}"], [], []),
        ]
    )


def eyelink(rng, showings):
    before, at, after, flags = script(rng)
    left, top, down = rng.choice([(0, 0, 1), (-500, -250, 1), (-500, 250, -1)])
    eyes, files, spelled = rng.choice(["L", "LR"]), {}, spelling(rng)
    for viewer, own in by_viewer(showings):
        corners = left, top, left + WIDTH - 1, top + down * (HEIGHT - 1)
        rows = [("MSG", 1, "GAZE_COORDS", *corners)]
        for s in own:
            start, said = s.start + 1000 * s.number, {"n": s.number, "image": spelled(s.image)}
            rows += [("MSG", start - 400, text.format(**said)) for text in before]
            rows.append(("START", start - 300, "LEFT", "RIGHT" * (eyes == "LR"), "EVENTS"))
            rows += [("MSG", start + 7, 7, text.format(**said)) for text in at]
            for x, y, duration, onset in s.fixations:
                times = start + onset, start + onset + duration - 1, duration
                rows += [("EFIX", eye, *times, left + x, top + down * y, 900) for eye in eyes]
            rows.append(("END", start + s.length, "EVENTS"))
            rows += [("MSG", start + s.length + 9, text.format(**said)) for text in after]
        files[f"{viewer}.asc"] = lines(rows, " ")
    return Written(files, ["--fit=fill", *flags], other_eye=eyes == "LR")


def smi_events(rng, showings):
    files = {}
    for viewer, own in by_viewer(showings):
        rows = [["[BeGaze]"], ["Subject:", viewer], ["Table Header for Fixations:"]]
        rows.append(["Event Type", "Trial", "Number", "Start", "End", "Duration"])
        rows[-1] += ["Location X", "Location Y"]
        has_trials = rng.random() < 0.5
        for s in own:
            trial = s.number if has_trials else 1
            rows.append(["UserEvent", trial, 1, s.start * 1000, f"# Message: {s.image}"])
            for x, y, duration, onset in s.fixations:
                times = [1000 * time for time in (s.start + onset, 0, duration)]
                rows += [[f"Fixation {eye}", trial, 1, *times, x, y] for eye in "LR"]
        files[f"{viewer}-events.txt"] = lines(rows)
    return Written(files, FILL, other_eye=True)


def point_at(showing, number, lost):
    return lost if number is None else showing.fixations[number][:2]


def smi_samples(rng, showings):
    files = {}
    for viewer, own in by_viewer(showings):
        rows = [["## [iView]"], ["## Subject:", viewer], ["## Calibration Area:", WIDTH, HEIGHT]]
        rows.append(["Time", "Type", "Trial", "L POR X [px]", "L POR Y [px]"])
        has_trials, prefix = rng.random() < 0.5, rng.choice(["", "image ", "Stimulus: "])
        for s in own:
            trial = s.number if has_trials else 1
            rows.append([s.start * 1000, "MSG", trial, f"# Message: {prefix}{s.image}"])
            for time, n in s.samples():
                rows.append([(s.start + time) * 1000, "SMP", trial, *point_at(s, n, (0, 0))])
        files[f"{viewer}-samples.txt"] = lines(rows)
    return Written(files, ["--fit=fill"], is_detected=True)


def smi_table(rng, showings):
    rows = [
        ["RecordingTime [ms]", "Trial", "Stimulus", "Participant", "Category Left", "Index Left"]
    ]
    rows[0] += [f"Point of Regard Left {axis} [px]" for axis in "XY"]
    for s in rng.sample(showings, len(showings)):
        for time, n in s.samples():
            kind = ("Saccade", "-") if n is None else ("Fixation", n + 1)
            rows.append(
                [s.start + time, s.number, s.image, s.viewer, *kind, *point_at(s, n, (5, 5))]
            )
    return Written({"raw.txt": lines(rows)}, FILL)


def pygaze(rng, showings):
    eyes = [f"{name}{eye}" for eye in ("Left", "Right") for name in ("GazePointX", "GazePointY")]
    header = ["TimeStamp", "Event", *eyes, "ValidityLeft", "GazePointX", "GazePointY"]
    files, (before, at, after, flags) = {}, script(rng)
    for viewer, own in by_viewer(showings):
        rows = [[f"display resolution: {WIDTH}x{HEIGHT}"], [*header, "PupilValidityLeft"]]
        on_session = rng.random() < 0.5
        for s in own:
            zero = 300 + (s.start + 1000 * s.number) * on_session
            said = {"n": s.number, "image": s.image}
            rows += [[zero - 300, text.format(**said)] for text in ("start_trial", *before)]
            rows += [[zero, text.format(**said)] for text in at]
            for time, n in s.samples():
                point = point_at(s, n, (-1, -1))
                rows.append([zero + time, "", *point, *point, 1, *point, 1])
            rows += [[zero + s.length, text.format(**said)] for text in ("stop_trial", *after)]
        files[f"{viewer}.tsv"] = lines(rows)
    return Written(files, ["--fit=fill", *flags], is_detected=True)


def tobii(rng, showings, header, start_event, ms, corner):
    rows, numbers = [], count(1)
    for s in showings:
        indexes, media = [next(numbers) for _ in s.fixations], [s.image, *corner, WIDTH, HEIGHT]
        rows.append([s.viewer, round(s.start / ms), start_event])
        for time, n in s.samples():
            row = [s.viewer, round((s.start + time) / ms), "", *media]
            if n is None:
                rows.append([*row, "Saccade", 1, 100, "", "", 5, 5])
            else:
                x, y, duration, _ = s.fixations[n]
                point = (x + corner[0], y + corner[1]) if "Event" in header else (x, y)
                rows.append([*row, "Fixation", indexes[n], duration, *point, *point])
    rows = sorted(rows, key=lambda row: row[1]) if rng.random() < 0.5 else rows
    return Written({"export.tsv": lines([header, *rows])})


def pro_lab(rng, showings):
    unit, ms = rng.choice([("", 0.001), (" [ms]", 1), (" [μs]", 0.001)])
    media = "name", "position X (DACSpx)", "position Y (DACSpx)", "width", "height"
    header = ["Participant name", f"Recording timestamp{unit}", "Event"]
    header += [*(f"Presented Media {part}" for part in media), "Eye movement type"]
    header += ["Eye movement type index", "Gaze event duration"]
    header += [f"{kind} point {axis}" for kind in ("Fixation", "Gaze") for axis in "XY"]
    return tobii(rng, showings, header, "ImageStimulusStart", ms, rng.choice([(0, 0), (460, 290)]))


def studio(rng, showings):
    header = ["ParticipantName", "RecordingTimestamp", "StudioEvent", "MediaName"]
    header += ["MediaPosX (ADCSpx)", "MediaPosY (ADCSpx)", "MediaWidth", "MediaHeight"]
    header += ["GazeEventType", "FixationIndex", "GazeEventDuration"]
    header += [f"{kind}Point{axis} (MCSpx)" for kind in ("Fixation", "Gaze") for axis in "XY"]
    return tobii(rng, showings, header, "ImageStart", 1, rng.choice([(0, 0), (460, 290)]))


def gazepoint(rng, showings):
    files, has_samples, on_session = {}, rng.random() < 0.5, rng.random() < 0.5
    for viewer, own in by_viewer(showings):
        rows = []
        for s in own:
            zero = s.start * on_session
            ends = [(onset + d, n) for n, (_, _, d, onset) in enumerate(s.fixations)]
            growing = ((time + STEP_MS, n) for time, n in s.samples())
            for time, n in [(0, None), *growing] if has_samples else ends:
                x, y, _, onset = s.fixations[n or 0]
                times = [each / 1000 for each in (zero + time, zero + onset, time - onset)]
                point = x / WIDTH, y / HEIGHT
                rows.append([s.number, s.image, *times, *point, n or 0, int(n is not None)])
        header = [
            "MEDIA_ID",
            "MEDIA_NAME",
            "TIME",
            *(f"FPOG{part}" for part in ["S", "D", "X", "Y", "ID", "V"]),
        ]
        rows = rows if has_samples else reordered(rng, rows, 2)
        files[f"{viewer}_{'all_gaze' if has_samples else 'fixations'}.csv"] = lines(
            [header, *rows], ","
        )
    return Written(files, ["--fit=fill"], is_shifted=on_session and not has_samples)


def pupil_core(rng, showings):
    files = {}
    for s in showings:
        rows = [
            (n, (s.start + onset) / 1000, duration, x / WIDTH, 1 - y / HEIGHT, True)
            for n, (x, y, duration, onset) in enumerate(s.fixations)
        ]
        header = "fixation_id", "start_timestamp", "duration", "norm_pos_x", "norm_pos_y", "on_surf"
        name = f"{s.viewer}/{s.number}/fixations_on_surface_{s.image[:-4]}.csv"
        files[name] = lines([header, *reordered(rng, rows * 3, 1)], ",")
    flags = ["--fit=fill", "--viewer-from-name=1", "--task-from-name=2"]
    return Written(files, flags, is_shifted=True)


def neon(rng, showings):
    files, epoch = {}, 1_754_690_230_000
    for image in {s.image for s in showings}:
        own, folder = [s for s in showings if s.image == image], image[:-4]
        sections = [(id(s), s.viewer, (epoch + s.start) * 10**6) for s in own]
        header = "section id", "wearer name", "section start time [ns]"
        files[f"{folder}/sections.csv"] = lines([header, *sections], ",")
        rows = [
            (id(s), n, (epoch + s.start + onset) * 10**6, duration, "true", x / WIDTH, y / HEIGHT)
            for s in own
            for n, (x, y, duration, onset) in enumerate(s.fixations)
        ]
        header = ["section id", "fixation id", "start timestamp [ns]", "duration [ms]"]
        header += ["fixation detected on surface", *(f"fixation {a} [normalized]" for a in "xy")]
        files[f"{folder}/fixations.csv"] = lines([header, *reordered(rng, rows, 2)], ",")
    return Written(files, ["--fit=fill"])


def jspsych(rng, showings):
    left, top = rng.choice([(0, 0), (300, 120)])
    box = {"left": left, "top": top, "right": left + WIDTH, "bottom": top + HEIGHT}
    spelled = spelling(rng)
    runs = [
        [
            {
                "trial_type": "image",
                "trial_index": s.number,
                "subject": viewer,
                "stimulus": spelled(s.image),
                "webgazer_targets": {"#jspsych-image-stimulus": box},
                "webgazer_data": [
                    {"t": time, "x": left + s.fixations[n][0], "y": top + s.fixations[n][1]}
                    for time, n in s.samples()
                    if n is not None
                ],
            }
            for s in own
        ]
        for viewer, own in by_viewer(showings)
    ]
    texts = [
        json.dumps(runs[0] + runs[1]),
        *(end.join(map(json.dumps, runs)) for end in ("\n", "")),
    ]
    return Written({"results.txt": rng.choice(texts)}, is_detected=True)


def bids(rng, showings):
    origin = rng.choice([["top", "left"], ["bottom", "left"], ["center", "center"]])
    unit, ms = rng.choice([("ms", 1), ("s", 1000)])
    length, pixels = rng.choice([("pixel", 1), ("cm", 20)])
    source, duration_ms = rng.choice(["timestamp", "n/a"]), rng.choice([1, 1000])
    screen = {
        "ScreenOrigin": origin,
        "ScreenResolution": [WIDTH, HEIGHT],
        "ScreenSize": [0.5, 0.25],
    }
    frame = FRAMES[
        {"top": "screen", "bottom": "screen-from-bottom"}.get(origin[0], "screen-from-centre")
    ]
    files = {"task-look_events.json": json.dumps({"StimulusPresentation": screen})}
    for viewer, own in by_viewer(showings):
        first, samples, fixations = own[0].start, [], []
        lead = rng.choice([0, 2500])
        events = [["onset", "duration", "stim_file"]]
        for s in own:
            begins = (s.start - first + lead) / 1000
            events += [[begins, s.length / 1000, s.image], [begins + 0.3, 0.1, "beep.wav"]]
            for _, _, duration, onset in s.fixations:
                row = len(samples) + onset // STEP_MS
                onset = row if source == "n/a" else (s.start + onset) / ms
                fixations.append([onset, duration / duration_ms, "fixation"])
            for time, n in s.samples():
                point = [v / pixels for v in frame(*s.fixations[n or 0][:2])]
                samples.append([(s.start + time) / ms, *(["n/a"] * 2 if n is None else point)])
        sidecar = {
            "Columns": ["timestamp", "x_coordinate", "y_coordinate"],
            "SamplingFrequency": 1000 / STEP_MS,
            "StartTime": lead / 1000 if lead else rng.choice([0, first / ms]),
            "x_coordinate": {"Units": length},
        } | rng.choice([{}, {"timestamp": {"Units": unit}}])
        of_events = {"Columns": ["onset", "duration", "trial_type"], "OnsetSource": source}
        of_events |= rng.choice([{}, {"duration": {"Units": "ms" if duration_ms == 1 else "s"}}])
        stem = f"sub-{viewer}/sub-{viewer}_task-look"
        files[f"{stem}_events.tsv"] = lines(events)
        for eye in rng.choice([["eye1"], ["left", "right"]]):
            files[f"{stem}_recording-{eye}_physio.json"] = json.dumps(sidecar)
            files[f"{stem}_recording-{eye}_physioevents.json"] = json.dumps(of_events)
            for kind, rows in (("physio", samples), ("physioevents", fixations)):
                files[f"{stem}_recording-{eye}_{kind}.tsv.gz"] = gzip.compress(lines(rows).encode())
    return Written(files, ["--fit=fill", "--y-axis=up"])


WRITERS = [
    *(plain, mapped, mapped_samples, data_viewer, eyelink, smi_events, smi_samples, smi_table),
    *(pygaze, pro_lab, studio, gazepoint, pupil_core, neon, jspsych, bids),
]
