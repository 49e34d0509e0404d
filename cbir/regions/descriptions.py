"""Pixels to stored descriptions and back. Queries take the same path as the collection."""

from typing import IO

from cbir.lib.geometry import Box, Floats, Size
from cbir.library.files.decoder import decode
from cbir.regions.encoder_store import require_encoder
from cbir.regions.features import histograms, learned, packing
from cbir.regions.features.regions import Mask, Pixels, Regions
from cbir.regions.features.siglip import pooling
from cbir.regions.models import Description, Descriptor
from cbir.regions.text_model import require_image_side

WORKING_PIXELS = 400 * 300
"""Enough for every descriptor and the thumbnail."""
MAX_PIXELS_FOR_A_BOX = 12_000_000


def describe(pixels: Pixels, descriptor: Descriptor) -> Description:
    """Not yet saved, and with no original."""
    if descriptor == Descriptor.TEXT:
        return describe_for_text(pixels, learned.describe_regions(pixels, require_encoder()).mask)
    if descriptor == Descriptor.LEARNED:
        regions = learned.describe_regions(pixels, require_encoder())
        mask, vectors = regions.mask, packing.pack_learned(regions)
    else:
        counts = histograms.count_regions(pixels)
        mask, vectors = counts.mask, packing.pack_counts(counts)
    return Description(descriptor=descriptor, mask=packing.pack_mask(mask), vectors=vectors)


def describe_for_text(pixels: Pixels, learned_mask: Mask) -> Description:
    """For a photo whose regions are known. Found again on another machine, they might differ."""
    regions = pooling.describe_regions(pixels, learned_mask, require_image_side())
    mask, vectors = packing.pack_mask(learned_mask), packing.pack_learned(regions)
    return Description(descriptor=Descriptor.TEXT, mask=mask, vectors=vectors)


def regions_of(description: Description) -> Regions:
    mask, vectors = packing.unpack_mask(bytes(description.mask)), bytes(description.vectors)
    if description.descriptor != Descriptor.HISTOGRAMS:
        return packing.unpack_learned(mask, vectors)
    return packing.unpack_counts(mask, vectors).as_regions()


def describe_box(
    file: IO[bytes], size: Size, box: Box, descriptor: Descriptor, threads: int = 1
) -> Floats:
    """The vector of a box that lies within an image of `size`."""
    wanted = float(WORKING_PIXELS)
    if descriptor != Descriptor.HISTOGRAMS:
        # A small box is encoded from a crop, which needs more of the photo's detail.
        window = learned.context_window(box, size)
        wanted *= size.width * size.height / (window.width * window.height)
    pixels = decode(file, min(wanted, MAX_PIXELS_FOR_A_BOX))
    box = box.scaled(pixels.shape[1] / size.width, pixels.shape[0] / size.height)
    if descriptor == Descriptor.LEARNED:
        return learned.describe_box(pixels, box, require_encoder(threads))
    if descriptor == Descriptor.TEXT:
        return pooling.describe_box(pixels, box, require_image_side())
    return histograms.describe_box(pixels, box)
