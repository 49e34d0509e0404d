"""Every list is sent a page at a time."""

from collections.abc import Callable, Iterable
from typing import Any, Generic, TypeVar

from django.db.models import QuerySet
from django.http import HttpRequest
from pydantic import BaseModel, Field

Item = TypeVar("Item")


class Paging(BaseModel):
    limit: int = Field(default=100, ge=1, le=1000)
    offset: int = Field(default=0, ge=0, le=10**9)


class Page(BaseModel, Generic[Item]):
    items: list[Item]
    count: int = Field(description="Of all pages together.")
    next: str | None = Field(description="The address of the next page, if there is one.")


def page_of(
    request: HttpRequest,
    rows: QuerySet[Any, Any],
    paging: Paging,
    as_items: Callable[[list[Any]], Iterable[Item]],
) -> Page[Item]:
    """`as_items` gets all of the page's rows at once, so that it can query once for them."""
    end, count = paging.offset + paging.limit, rows.count()
    onward = request.GET.copy()
    onward["offset"] = str(end)
    return Page(
        items=list(as_items(list(rows[paging.offset : end]))),
        count=count,
        next=request.build_absolute_uri(f"?{onward.urlencode()}") if end < count else None,
    )
