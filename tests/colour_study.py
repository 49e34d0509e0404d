"""Twenty two-colour photos, labelled by their colours, with simulated viewings of known aim."""

from itertools import permutations

from tests.photos import COLOURS, write_pairs

NAMES = sorted(f"{left}-{right}" for left, right in permutations(COLOURS, 2))
SIDES = {name: name.split("-") for name in NAMES}
VIEWER, OTHER_VIEWER = "Quenby", "Rasmus"
WARM = ("red", "yellow")

KEYWORDS = "image,category,keywords\n" + "".join(
    f"{name},{'warm' if left in WARM else 'cool'},{left};{right}\n"
    for name, (left, right) in SIDES.items()
)
OBJECTS = "image,label,x,y,width,height\n" + "".join(
    f"{name},{left},0,0,100,100\n{name},{right},100,0,100,100\n"
    for name, (left, right) in SIDES.items()
)


def viewings(source="simulated", names=NAMES, viewers=(VIEWER, OTHER_VIEWER)):
    """The first viewer dwells on each half in turn, and the second, more briefly, on the other."""
    return "image,viewer,source,x,y,duration_ms\n" + "".join(
        f"{name},{viewer},{source},{(x + 101 * number) % 200},{50 + len(source)},{milliseconds}\n"
        for number, name in enumerate(names)
        for viewer, x, milliseconds in zip(viewers, (30, 130), (900, 300), strict=False)
    )


def write_photos(folder):
    return write_pairs(folder, NAMES)
