from django.http import HttpRequest, HttpResponse
from django.utils.deprecation import MiddlewareMixin

from cbir.common.outages import outage_behind


class ExplainOutages(MiddlewareMixin):
    def process_exception(self, request: HttpRequest, error: Exception) -> HttpResponse | None:
        if not (cause := outage_behind(error)):
            return None
        message = f"Lookalike could not do that: {cause}. Tell its administrator, and try again."
        return HttpResponse(message, "text/plain; charset=utf-8", status=503)
