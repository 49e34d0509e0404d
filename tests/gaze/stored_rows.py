from gaze.models import Fixation

_OF_A_FIXATION = ("x", "y", "duration_ms", "onset_ms")


def stored(*columns):
    """Of each fixation, or of its viewing, to a tenth."""
    names = [c if c in _OF_A_FIXATION else f"viewing__{c}" for c in columns]
    rows = Fixation.objects.order_by("pk").values_list(*names)
    return [tuple(round(v, 1) if isinstance(v, float) else v for v in row) for row in rows]
