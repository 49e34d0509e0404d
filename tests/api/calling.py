"""A client that calls the API with a token, and checks the shape of each error."""

import json

from django.contrib.auth.models import User
from django.core.files.uploadedfile import SimpleUploadedFile
from django.test import Client

from cbir.accounts.tokens import make_token


def upload(name, content):
    return SimpleUploadedFile(name, content.encode() if isinstance(content, str) else content)


def error_of(response):
    assert response["Content-Type"] == "application/json"
    assert set(response.json()) == {"error", "code", "details"}
    return response.json()


class Caller:
    def __init__(self, name=None, collection=None, role=None):
        headers = {}
        if name:
            self.user = User.objects.create(username=name)
            self.token = make_token(self.user, "tests")
            headers = {"Authorization": f"Bearer {self.token}"}
        if role:
            collection.members.create(user=self.user, role=role)
        self.client = Client(enforce_csrf_checks=True, headers=headers)
        self.here = f"/api/collections/{collection.pk}" if collection else ""

    def send(self, method, path, body=None, form=None):
        """A path with no leading slash is below the collection."""
        url = path if path.startswith(("/", "http")) else f"{self.here}/{path}".rstrip("/")
        if form is not None:
            fields = {k: json.dumps(v) if isinstance(v, dict) else v for k, v in form.items()}
            return self.client.post(url, fields)
        text = body if isinstance(body, bytes) else "" if body is None else json.dumps(body)
        return self.client.generic(method.upper(), url, text, "application/json")

    def __call__(self, method, path, body=None, form=None):
        response = self.send(method, path, body, form)
        assert response.status_code < 300, response.text
        return response.json() if response.content else None

    def refused(self, status, method, path, body=None, form=None):
        response = self.send(method, path, body, form)
        assert response.status_code == status, response.text
        return error_of(response)["error"]
