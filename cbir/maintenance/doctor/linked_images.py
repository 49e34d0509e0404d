"""Photos that are read in place, against their checksums."""

from tqdm import tqdm

from cbir.folders.file_list import look_at
from cbir.folders.models import SeenFile, ServerFolder
from cbir.lib.errors import UserError
from cbir.lib.wording import count_of
from cbir.library.models import Original, OutOfReach
from cbir.maintenance.doctor.findings import Finding, names_of


def faults_of_linked_photos() -> dict[str, Finding]:
    """By digest. Those of a folder that cannot be read share one finding."""
    in_use = Original.objects.filter(images__isnull=False, file="").distinct().order_by("pk")
    causes = {}
    for original in tqdm(list(in_use), "Linked photos", unit="file", mininterval=1, delay=1):
        try:
            original.open().close()
        except OutOfReach as cause:
            causes[original.pk] = str(cause)
    faults: dict[str, Finding] = {}
    for folder in ServerFolder.objects.filter(is_linked=True) if causes else []:
        try:
            look_at(folder)
        except UserError as problem:
            digests = causes.keys() & set(folder.files.values_list("digest", flat=True))
            first = names_of(min(digests)) if digests else ""
            what = f"{problem} {count_of(len(digests), 'linked photo')} missing, such as {first}."
            advice = "Plug in its drive, or give its new path with `lookalike rescan --moved`."
            faults |= dict.fromkeys(digests, Finding(what, advice=advice))
    for digest, why in causes.items():
        # With no name left, it was deleted while this ran.
        if digest not in faults and (names := names_of(digest)):
            what = f"The photo {names} cannot be opened: {why}."
            faults[digest] = Finding(what, advice=_advice(digest))
    return faults


def _advice(digest: str) -> str:
    if seen := SeenFile.objects.filter(digest=digest).first():
        return f"Put it back at {seen.place}, or run `lookalike rescan` if it was moved or edited."
    return "Link its folder again, or import the same file."
