from django.db import connection

from cbir.folders.models import ServerFolder
from cbir.lib.wording import some_of


def note_on_linked_folders() -> str:
    """A backup migrates nothing, so the data may be older than the table."""
    if ServerFolder._meta.db_table not in connection.introspection.table_names():
        return ""
    linked = ServerFolder.objects.filter(is_linked=True).values_list("path", flat=True)
    paths = sorted(set(linked))
    return f"Linked photos are not in it. Back these up too: {some_of(paths, 20)}." if paths else ""
