from django.contrib import admin

from cbir.common.read_only_admin import ReadOnlyAdmin
from cbir.jobs.models import Job


@admin.register(Job)
class JobAdmin(ReadOnlyAdmin):
    list_display = fields = ("kind", "subject", "created_at")
    list_filter = ("kind",)
