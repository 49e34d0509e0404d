"""Shows on any page that a linked photo's file has changed or gone."""

from collections.abc import Iterable
from typing import Any

from django import template

from cbir.folders.linked_files import file_faults
from cbir.library.models import Collection, Image

register = template.Library()


@register.inclusion_tag("folders/file_notice.html", takes_context=True)
def file_notice(context: template.Context, image_id: int | str | None) -> dict[str, Any]:
    collection: Collection = context["collection"]
    image = collection.images.select_related("original").filter(pk=image_id or 0).first()
    if not (image and (fault := file_faults([image]).get(image.pk))):
        return {}
    return {"image": image, "fault": fault, "may_edit": collection.is_editable_by(context["user"])}


@register.filter
def without_files(images: Iterable[Image]) -> dict[int, str]:
    """For `{% if image.pk in ... %}`."""
    return file_faults(list(images))
