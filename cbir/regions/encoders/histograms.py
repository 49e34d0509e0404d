"""Colour and texture histograms, which need no model."""

from cbir.regions.encoders import EncoderSpec
from cbir.regions.features import histograms, packing
from cbir.regions.features.regions import Mask, Pixels
from cbir.regions.models import Descriptor


def _describe(pixels: Pixels) -> tuple[Mask, bytes]:
    counts = histograms.count_regions(pixels)
    return counts.mask, packing.pack_counts(counts)


ENCODER = EncoderSpec(
    Descriptor.HISTOGRAMS,
    _describe,
    describe_box=lambda pixels, box, _: histograms.describe_box(pixels, box),
    width=histograms.BINS,
    unpack=lambda mask, vectors: packing.unpack_counts(mask, vectors).as_regions(),
)
