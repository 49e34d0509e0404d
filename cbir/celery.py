from celery import Celery

app = Celery("lookalike")
app.config_from_object("django.conf:settings", namespace="CELERY")
