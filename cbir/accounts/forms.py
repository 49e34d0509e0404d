import math
from typing import Any

from django.contrib.admin.forms import AdminAuthenticationForm
from django.contrib.auth.forms import AuthenticationForm
from django.core.exceptions import ValidationError

from cbir.accounts import throttle
from cbir.lib.wording import count_of


class SignInForm(AuthenticationForm):
    def clean(self) -> dict[str, Any]:
        if self.errors:  # A field is missing, so there is no password to check.
            return self.cleaned_data
        assert self.request
        try:
            attempt = throttle.start_attempt(self.request, self.cleaned_data["username"])
        except throttle.TooManyAttempts as refusal:
            wait = count_of(math.ceil(refusal.wait.total_seconds() / 60), "minute")
            raise ValidationError(f"Too many wrong passwords. Try again in {wait}.") from None
        cleaned = super().clean()
        throttle.forgive(attempt)
        return cleaned


class AdminSignInForm(SignInForm, AdminAuthenticationForm):
    pass
