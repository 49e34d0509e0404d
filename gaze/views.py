from django.contrib import messages
from django.db.models import Count, OuterRef, Subquery, Sum
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from cbir.library.access import collection_for
from cbir.library.models import Role
from gaze.importing import delete_session
from gaze.models import Fixation


def sessions(request: HttpRequest, collection_id: int) -> HttpResponse:
    collection = collection_for(request, collection_id, Role.VIEWER)
    fixations = Fixation.objects.filter(viewing__session=OuterRef("pk")).values("viewing__session")
    listed = collection.gaze_sessions.order_by("-created_at").annotate(
        viewer_count=Count("viewings__viewer", distinct=True),
        image_count=Count("viewings__image", distinct=True),
        viewing_count=Count("viewings"),
        off_image=Sum("viewings__off_image", default=0),
        fixation_count=Subquery(fixations.annotate(count=Count("pk")).values("count")),
    )
    context = {
        "collection": collection,
        "sessions": listed,
        "may_edit": collection.role_of(request.user) in (Role.EDITOR, Role.OWNER),
    }
    return render(request, "gaze/sessions.html", context)


@require_POST
def delete(request: HttpRequest, collection_id: int, session_id: int) -> HttpResponse:
    collection = collection_for(request, collection_id, Role.EDITOR)
    session = get_object_or_404(collection.gaze_sessions, pk=session_id)
    delete_session(session)
    messages.success(request, f"Deleted {session.name} and its fixations.")
    return redirect("gaze:sessions", collection.pk)
