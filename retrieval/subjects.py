"""The photo that a search starts from: one of the collection's, a file, or an upload."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO

from django.conf import settings

from cbir.errors import UserError
from cbir.library.decoding import UnreadableImage, decode, read_size
from cbir.library.models import Collection, Image
from cbir.library.names import find_image
from cbir.regions import describing
from cbir.regions.features.regions import Box, Floats, Regions, Size
from cbir.regions.models import Description, Descriptor
from retrieval.query import Query
from retrieval.spaces import Space

Opener = Callable[[], IO[bytes]]


@dataclass(frozen=True)
class Subject:
    name: str
    size: Size
    opener: Opener
    image: Image | None = None
    descriptions: dict[str, Description] = field(default_factory=dict)
    """By descriptor: those that are stored, and those made so far."""
    is_awaited: bool = True
    """Whether someone waits for this one photo, so that its box may take every core."""
    _box_vectors: dict[tuple[Box, Descriptor], Floats] = field(default_factory=dict)

    @staticmethod
    def of_image(image: Image) -> "Subject":
        original = image.original
        return Subject(
            image.name,
            Size(original.width, original.height),
            original.open,
            image,
            {description.descriptor: description for description in original.descriptions.all()},
        )

    @staticmethod
    def of_file(name: str, opener: Opener) -> "Subject":
        with reading(name, opener) as file:
            return Subject(name, Size(*read_size(file)), opener)

    def regions(self, descriptor: Descriptor) -> Regions:
        if descriptor not in self.descriptions:
            with reading(self.name, self.opener) as file:
                pixels = decode(file, describing.WORKING_PIXELS)
            self.descriptions[descriptor] = (
                describing.describe_for_text(pixels, self.regions(Descriptor.LEARNED).mask)
                if descriptor == Descriptor.TEXT
                else describing.describe(pixels, descriptor)
            )
        return describing.regions_of(self.descriptions[descriptor])

    def regions_in(self, space: Space) -> Regions:
        return space.regions([self.regions(each) for each in space.descriptors])

    def box_in(self, box: Box, space: Space) -> Floats:
        return space.vectors([self.box_vector(box, each) for each in space.descriptors])

    def box_vector(self, box: Box, descriptor: Descriptor) -> Floats:
        if (box, descriptor) not in self._box_vectors:
            threads = settings.WORKERS if self.is_awaited else 1
            with reading(self.name, self.opener) as file:
                vector = describing.describe_box(file, self.size, box, descriptor, threads)
            self._box_vectors[box, descriptor] = vector
        return self._box_vectors[box, descriptor]


def subject_named_by(collection: Collection, query: Query) -> Subject | None:
    """None for words alone. `file` reads any path on this machine, so the web must not pass it."""
    if query.text is not None and query.image is None and query.file is None:
        return None
    if query.image is not None and query.file is None:
        return Subject.of_image(find_image(collection, query.image))
    if query.file is not None and query.image is None and "\0" not in query.file:
        path = Path(query.file)
        return Subject.of_file(query.file, lambda: path.open("rb"))
    raise UserError(
        "A query needs one subject: image, a name in the collection; file, a path; or text."
    )


@contextmanager
def reading(name: str, opener: Opener) -> Iterator[IO[bytes]]:
    try:
        with opener() as file:
            yield file
    except UnreadableImage as cause:
        raise UserError(f"Cannot read {name}: {cause}.") from cause
    except OSError as error:
        raise UserError(f"Cannot read {name}: {error.strerror}.") from error
