"""The page on which an action is reviewed, given a reason and confirmed."""

from dataclasses import dataclass
from typing import Any

from django.contrib import admin, messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.template.response import TemplateResponse

from console.kit.actions import Action, AlreadySent, Call
from console.kit.blocks import Link, Page
from console.kit.forms import Confirmation
from core.problems import Fault, PreconditionFailed, Problem
from core.store import StoreUnavailable
from rails.transfers import OutcomeUnknown


def render(request: HttpRequest, template: str, *, status: int = 200, **context: Any) -> TemplateResponse:
    return TemplateResponse(request, template, admin.site.each_context(request) | context, status=status)


@dataclass
class Confirming:
    request: HttpRequest
    action: Action
    target: Any
    subject: str
    # The target's page, or the list where there is no target.
    back: Link

    def respond(self) -> HttpResponse:
        request, first_form = self.request, self.action.first_form
        if first_form and "idempotency_key" not in request.POST:
            return self._ask_first(first_form(self.target, *self._posted()))
        form, confirmation = self.action.form(self.target, *self._posted()), Confirmation(*self._posted())
        form.initial.update({name: request.GET.get(name) for name in getattr(form, "prefilled", ())})
        if request.method != "POST" or not all([form.is_valid(), confirmation.is_valid()]):
            return self._show(form, confirmation)
        reason, key = confirmation.cleaned_data["reason"], confirmation.cleaned_data["idempotency_key"]
        return self._carry_out(Call(request, self.target, form, reason, key.hex), confirmation)

    def _posted(self) -> tuple[Any, ...]:
        return (self.request.POST, self.request.FILES) if self.request.method == "POST" else ()

    def _ask_first(self, first: Any) -> HttpResponse:
        if not first.is_valid():
            return self._show(first, None)
        return self._show(self.action.form(self.target, initial=first.cleaned_data), Confirmation())

    def _carry_out(self, call: Call, confirmation: Confirmation) -> HttpResponse:
        try:
            done = self.action.carry_out(call, self.subject)
        except AlreadySent as repeat:
            messages.info(self.request, repeat.detail)
            return redirect(self.back.url)
        except PreconditionFailed:
            messages.warning(self.request, "This changed after you opened the page, so nothing was done. Look again.")
            return redirect(self.request.path)
        except Problem as problem:
            errors = [describe(fault) for fault in problem.faults]
        except OutcomeUnknown as silence:
            errors = [f"The provider could not be asked. {silence}"]
        except StoreUnavailable:
            errors = ["DynamoDB did not answer, so this may or may not have been done. Confirming again is safe."]
        else:
            if isinstance(done.result, HttpResponse):
                return done.result
            messages.success(self.request, done.message)
            if isinstance(done.result, Page):
                return render(self.request, "console/page.html", page=done.result, title=done.result.title)
            return redirect(done.url or self.back.url)
        for error in errors:
            call.form.add_error(None, error)
        return self._show(call.form, confirmation)

    def _show(self, form: Any, confirmation: Confirmation | None) -> HttpResponse:
        return render(
            self.request,
            "console/confirm.html",
            title=self.action.label,
            action=self.action,
            back=self.back,
            blocks=form.review(),
            forms=[form, confirmation] if confirmation else [form],
            is_last_step=confirmation is not None,
        )


def describe(fault: Fault) -> str:
    place = ", ".join(part for part in (fault.row and f"Row {fault.row}", fault.column) if part)
    return f"{place}: {fault.detail}" if place else fault.detail
