"""How the jobs pages speak of each kind of job."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Kind:
    title: str
    unit: str = "step"
    cancellable: bool = False
    """Only if nothing is left half done, or undone though it was promised, when it stops."""


KINDS: dict[str, Kind] = {}
"""Each app adds its own, beside its handlers."""


def kind_named(name: str) -> Kind:
    return KINDS.get(name) or Kind(name.replace("-", " ").capitalize())
