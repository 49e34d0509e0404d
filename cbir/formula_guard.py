"""The apostrophe that keeps exported text from running as a spreadsheet formula."""

import re

# A spreadsheet that splits on semicolons or tabs starts a new cell after one, despite our quotes.
_CELL_START = r"(^|[;\t\r\n])"
# Text that already has the apostrophe gets another, so that taking one off always restores it.
_FORMULA_NEXT = r"""(?=[\s"']*[-=+@\uff0d\uff1d\uff0b\uff20])"""


def guarded(text: str) -> str:
    return re.sub(_CELL_START + _FORMULA_NEXT, r"\1'", text)


def unguarded(text: str) -> str:
    return re.sub(f"{_CELL_START}'{_FORMULA_NEXT}", r"\1", text) if "'" in text else text
