from django.apps import AppConfig


class PublicConfig(AppConfig):
    name = "retrieval.public"
    label = "visiting"
