from django.contrib import admin

from cbir.jobs.models import Job
from cbir.read_only_admin import ReadOnlyAdmin


@admin.register(Job)
class JobAdmin(ReadOnlyAdmin):
    list_display = fields = ("kind", "subject", "created_at")
    list_filter = ("kind",)
