import io
import sys

import pytest

from cbir.console import set_up_streams

NAME = "Łódź café.jpg"


@pytest.mark.parametrize(
    ("chosen", "given", "written"),
    [
        ("", NAME.encode(), NAME.encode()),
        ("", NAME.encode("utf-8-sig"), NAME.encode()),
        ("cp1252", b"caf\xe9.jpg", b"caf\xe9.jpg"),
    ],
)
def test_pipes_on_windows_carry_utf_8_unless_an_encoding_is_chosen(
    chosen, given, written, monkeypatch
):
    stdin, stdout, stderr = (io.TextIOWrapper(io.BytesIO(b), "cp1252") for b in (given, b"", b""))
    with monkeypatch.context() as windows:
        windows.setenv("PYTHONIOENCODING", chosen)
        for name, value in {"stdin": stdin, "stdout": stdout, "stderr": stderr}.items():
            windows.setattr(sys, name, value)
        windows.setattr(sys, "platform", "win32")
        set_up_streams()
    text = stdin.read()
    assert text in (NAME, "café.jpg")
    for stream in (stdout, stderr):
        print(text, end="", file=stream, flush=True)
        assert stream.buffer.getvalue() == written
