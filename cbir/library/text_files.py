from pathlib import Path

from charset_normalizer import from_bytes

from cbir.errors import UserError

MAX_TEXT_BYTES = 64 * 2**20


def read_text(path: Path) -> str:
    """The text of a file saved as UTF-8, as UTF-16 or by a Western Windows program."""
    try:
        if path.stat().st_size > MAX_TEXT_BYTES:
            raise UserError(
                f"{path.name} is over the limit of {MAX_TEXT_BYTES // 2**20} MB. "
                "Split it into several files."
            )
        data = path.read_bytes()
    except OSError as error:
        raise UserError(f"Cannot read {path}: {error.strerror}.") from error
    text = from_bytes(data, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1).best()
    if text is None or "\0" in str(text):
        raise UserError(f"{path.name} is not a text file. Save it as CSV or plain text, in UTF-8.")
    return str(text)
