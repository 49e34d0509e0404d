from django.contrib import admin

from cbir.common.read_only_admin import ReadOnlyAdmin
from gaze.models import GazeSession


@admin.register(GazeSession)
class GazeSessionAdmin(ReadOnlyAdmin):
    list_display = fields = ("name", "collection", "format", "created_at")
    search_fields = ("name", "collection__name")
