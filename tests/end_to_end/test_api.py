"""The API on a real server: its documented examples, its limits, and its pages in Chromium."""

import json
import os
import re
import socket
import subprocess
import sys
from http.client import HTTPResponse
from urllib.parse import urlsplit

from playwright.sync_api import expect

from tests.end_to_end.accessibility import assert_accessible
from tests.end_to_end.lab import PROJECT, migrate
from tests.end_to_end.test_browser import create_admin
from tests.photos import PAIRS, encoded, halves, write_pairs, zipped


def example(language):
    manual = (PROJECT / "docs" / "reference" / "api.md").read_text(encoding="utf-8")
    (code,) = re.findall(rf"```{language}\n(.*?)```", manual, re.DOTALL)
    return code


def answer_to_headers(site, *headers):
    """Sends no body, so an answer can only have come from the headers."""
    with socket.create_connection(("127.0.0.1", urlsplit(site).port), timeout=60) as line:
        lines = ["POST /api/collections/1/images HTTP/1.1", "Host: 127.0.0.1", *headers, "", ""]
        line.sendall("\r\n".join(lines).encode())
        response = HTTPResponse(line)
        response.begin()
        return response.status, json.load(response)


def test_the_documented_examples_and_limits(new_lab, write):
    lab = new_lab.as_after(migrate)
    lab.run("import_images", "pairs", write_pairs(lab.folder / "pairs"))
    lab.run("createsuperuser", "--no-input", "--username", "admin", "--email", "a@example.com")
    token = lab.run("api_token", "admin", "--make", "examples").stdout.strip()
    site = lab.serve().link.rstrip("/")
    write("query.jpg", encoded(halves("green-white"), "JPEG"))
    write("photos.zip", zipped({f"{name}.png": encoded(halves(name)) for name in PAIRS[:3]}))
    write("gaze.csv", "image,viewer,x,y,duration_ms\nred-blue.png,V,150,50,300\n")

    def output(*command):
        env = os.environ | {"LOOKALIKE_URL": site, "LOOKALIKE_TOKEN": token, "no_proxy": "*"}
        return subprocess.check_output(command, cwd=lab.folder, env=env, text=True, timeout=240)

    printed = output("sh", "-ec", example("sh"))
    listing, end = json.JSONDecoder().raw_decode(printed)
    assert [each["name"] for each in listing["items"]] == ["pairs"]
    assert json.loads(printed[end:])["results"][0]["image"] == "green-red.png"
    assert output(sys.executable, "-c", example("python")).startswith("blue-yellow.png ")

    for kind, size in (("application/json", 3_000_000), ("multipart/form-data", 9 * 2**30)):
        headers = f"Content-Type: {kind}", f"Content-Length: {size}", "Expect: 100-continue"
        status, error = answer_to_headers(site, *headers)
        assert (status, error["code"], error["details"]) == (413, "too_large", [])
    assert answer_to_headers(site, "Content-Length: some")[1]["code"] == "bad_request"


def test_a_token_is_made_and_tried_in_the_docs(lab, page, write):
    lab.run("import_images", "pairs", write_pairs(lab.folder / "pairs"))
    ((collection_id,),) = lab.sql("SELECT id FROM library_collection WHERE name = 'pairs'")
    create_admin(page, lab.serve().link)
    page.get_by_role("link", name="API", exact=True).click()
    page.get_by_label("Name").fill("Notebook")
    page.get_by_role("button", name="Make a token").click()
    token = page.get_by_label("Copy this token now").input_value()
    assert_accessible(page)

    page.get_by_role("link", name="See what the API can do").click()
    page.get_by_role("button", name="Authorize", exact=True).click()
    page.locator(".modal-ux input").fill(token)
    page.get_by_role("button", name="Apply credentials").click()
    page.get_by_role("button", name="Close", exact=True).last.click()
    page.get_by_text("Search with upload").click()
    page.get_by_role("button", name="Try it out").click()
    page.get_by_placeholder("collection_id").fill(str(collection_id))
    page.locator("input[type=file]").set_input_files(lab.folder / "pairs" / "red-blue.png")
    page.locator(".opblock-body textarea").fill('{"top": 1}')
    page.get_by_role("button", name="Execute").click()
    answer = page.locator(".live-responses-table")
    expect(answer).to_contain_text("red-blue.png")
    assert answer.inner_text().count('"image"') == 1

    page.get_by_role("link", name="API", exact=True).click()
    expect(page.get_by_text("Last used")).to_be_visible()
    page.get_by_role("button", name="Revoke").click()
    expect(page.get_by_role("alert")).to_have_text("Notebook is revoked.")
