"""What a run compares: each method, and controls that take the viewer's attention from it."""

from dataclasses import dataclass
from typing import Literal

from gaze.formats.recording import Source
from retrieval.evaluation.run_settings import RANDOM
from retrieval.search.methods import METHODS

Control = Literal["none", "centre", "swapped"]
CONTROLS: dict[Control, str] = {
    "none": "no {}",
    "centre": "a centre bias",
    "swapped": "another photo's {}",
}


@dataclass(frozen=True)
class Contender:
    method: str
    """The name that was asked for."""
    answered_by: str
    """The fixed name of the method that ranks."""
    control: Control | None = None
    instead: str = ""
    """What a control has in place of the viewer's attention, in words."""

    @property
    def key(self) -> str:
        return f"{self.method}.{self.control}" if self.control else self.method

    @property
    def label(self) -> str:
        is_fallback = self.method != RANDOM and self.answered_by != METHODS[self.method].name
        name = f"{self.method} (as {self.answered_by})" if is_fallback else self.method
        return f"{name} with {self.instead}" if self.control else name

    @property
    def uses_attention(self) -> bool:
        return self.method != RANDOM and METHODS[self.answered_by].formula.uses_attention

    def controls(self, source: Source, *, can_swap: bool) -> list["Contender"]:
        return [
            Contender(self.method, self.answered_by, control, words.format(source.label))
            for control, words in CONTROLS.items()
            if self.uses_attention and (can_swap or control != "swapped")
        ]
