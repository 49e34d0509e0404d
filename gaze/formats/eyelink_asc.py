"""EyeLink ASC: recording blocks of samples and events, with messages between and inside them."""

import re
from array import array

import numpy as np

from cbir.errors import UserError
from gaze.formats.export_file import ExportFile
from gaze.formats.eyelink_blocks import Block, BlockReader, eye_samples
from gaze.formats.media import viewer_from
from gaze.formats.recording import Frame, Heading, ReadOptions, Recording, Trial
from gaze.formats.samples import Detector
from gaze.formats.timed_trials import choose_eye, cut_into_trials, eye_note

_OWN_LINE = re.compile(r"\*\* CONVERTED FROM|(MSG|START|EFIX\s+[LR])\s+\d")


def read(file: ExportFile, options: ReadOptions) -> Recording | None:
    if not any(map(_OWN_LINE.match, file.head)):
        return None
    reader, detector = BlockReader(options), Detector(options.detection)
    for line in file.lines():
        reader.read(line)
    blocks = reader.blocks
    if not any(block.fixations for block in blocks):
        _detect_from_samples(file, blocks, detector)
    if not any(block.fixations for block in blocks) and any(b.not_in_pixels for b in blocks):
        raise UserError(
            f"{file.name} is in head-referenced or raw units, not screen pixels. "
            "Convert the EDF again with gaze positions, which is edf2asc's default."
        )

    viewer = viewer_from(file.name)
    dwell = {eye: sum(block.dwell(eye) for block in blocks) for eye in "LR"}
    eye = choose_eye(dwell, options)
    other_eye = "R" if eye == "L" else "L"
    trials: list[Trial] = []
    without_position = 0
    for number, block in enumerate(blocks, 1):
        is_lost = block.dwell(eye) < block.dwell(other_eye) * (1e-9 if options.eye else 0.5)
        fixations = np.array(block.fixations[other_eye if is_lost else eye]).reshape(-1, 4)
        usable = ~np.isnan(fixations.sum(axis=1)) & (fixations[:, 2] >= 0)
        without_position += int((~usable).sum())
        heading = Heading(viewer, str(number), screen=block.screen)
        trials += cut_into_trials(heading, fixations[usable], block.start, block.showings(options))
    notes = [eye_note(eye)] * all(dwell.values()) + detector.notes()
    by_eye = reader.tracking.quality()
    measured = by_eye.get(eye) or by_eye.get(other_eye)
    quality = {viewer: measured} if measured else {}
    variables = sorted({name for b in blocks for trial in b.trials for name in trial.variables})
    return Recording(
        "eyelink-asc", Frame.SCREEN, trials, without_position, notes, quality, variables
    )


def _detect_from_samples(file: ExportFile, blocks: list[Block], detector: Detector) -> None:
    remaining = iter(blocks)
    block: Block | None = None
    samples: dict[str, array[float]] = {}

    def end_block() -> None:
        for eye, values in samples.items():
            if block and len(found := detector.detect(values)):
                block.fixations[eye] = found.tolist()

    for line in file.lines():
        if line[0].isdigit():
            for eye, *sample in eye_samples(line, list(samples)):
                samples[eye].extend(sample)
        elif re.match(r"START\s+\S", line):
            end_block()
            block = next(remaining)
            eyes = [] if "SAMPLES" in block.not_in_pixels else block.eyes
            samples = {eye: array("d") for eye in eyes}
    end_block()
