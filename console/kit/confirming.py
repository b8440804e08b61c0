"""The page on which an action is reviewed, given a reason and confirmed."""

from dataclasses import dataclass, field
from typing import Any

from django.contrib import messages
from django.core.signing import BadSignature
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from companies.access import Caller
from companies.tenants import get_company
from company_forms import editing
from company_forms.base import CallerForm, PreviewedForm
from company_forms.blocks import Link, Table
from company_forms.editing import Snapshot
from console.kit.actions import Action, AlreadySent, Call, actor_of, company_concerned, was_sent
from console.kit.forms import ConfirmationForm
from console.kit.links import payment_url
from console.kit.pages import Page, render
from core.problems import PreconditionFailed, Problem
from core.store import StoreUnavailable
from rails.transfers import OutcomeUnknown

_KEPT_REASON = "reason_of_outdated_form"


@dataclass
class ConfirmationPage:
    request: HttpRequest
    action: Action
    target: Any
    subject: str
    # The target's page, or the list where there is no target.
    back: Link
    # For an edit, the subject as the form shows it.
    snapshot: Snapshot | None = field(default=None, init=False)

    def respond(self) -> HttpResponse:
        try:
            if self.request.method != "POST":
                reason = self.request.session.pop(_KEPT_REASON, "") if "again" in self.request.GET else ""
                return self._show(self._new_form(), ConfirmationForm(initial={"reason": reason}))
            if self.action.form.edits(self.target):
                return self._save_edit()
            if issubclass(self.action.form, PreviewedForm):
                return self._preview_or_confirm()
            typed = editing.read_token(self.request)[1] if "opened" in self.request.POST else self.request.POST
            return self._confirm(self._form(typed, self.request.FILES))
        except BadSignature:
            messages.warning(self.request, "That form was incomplete, so nothing was saved. Here is a new one.")
            return redirect(self.request.path)
        except Problem as problem:
            # The form itself could not be made.
            messages.error(self.request, problem.detail)
            return redirect(self.back.url)

    def _form(self, *posted: Any, **options: Any) -> Any:
        if issubclass(self.action.form, CallerForm):
            caller = Caller(get_company(company_concerned(self.target)), actor_of(self.request))
            return self.action.form(caller, *posted, payment_url=payment_url, **options)
        return self.action.form(self.target, *posted, **options)

    def _new_form(self) -> Any:
        query = self.request.GET
        return self._form(initial={name: query[name] for name in self.action.form.prefilled if name in query})

    def _preview_or_confirm(self) -> HttpResponse:
        if self._is_repeat():
            return self._note_repeat(AlreadySent())
        form = self._form(self.request.POST, self.request.FILES)
        if form.is_valid() and form.is_as_previewed:
            return self._confirm(form)
        reason = self.request.POST.get("reason")
        if form.is_valid() and "idempotency_key" in self.request.POST and "preview" not in self.request.POST:
            messages.warning(self.request, "This changed after the preview, so nothing was done. Look it over again.")
        return self._show(form, ConfirmationForm(initial={"reason": reason}))

    def _confirm(self, form: Any) -> HttpResponse:
        confirmation = ConfirmationForm(self.request.POST)
        if not all([form.is_valid(), confirmation.is_valid()]):
            return self._show(form, confirmation)
        reason = confirmation.cleaned_data["reason"]
        key = confirmation.cleaned_data["idempotency_key"]
        return self._carry_out(Call(self.request, self.target, form, reason, key.hex), confirmation)

    @transaction.atomic
    def _save_edit(self) -> HttpResponse:
        opened, typed = editing.read_token(self.request)
        self.action.form.lock(self.target)
        self.snapshot = Snapshot.of(self._form())
        form = self._form(typed, self.request.FILES)
        if self.snapshot == opened:
            return self._confirm(form)
        if self._is_repeat():
            # The change is this form's own.
            return self._note_repeat(AlreadySent())
        merged = self._form(editing.merge(form, opened, self.snapshot), self.request.FILES)
        return self._show(
            merged, ConfirmationForm(self.request.POST), editing.differences(merged, opened, self.snapshot)
        )

    def _is_repeat(self) -> bool:
        confirmation = ConfirmationForm(self.request.POST)
        return confirmation.is_valid() and was_sent(self.request, confirmation.cleaned_data["idempotency_key"].hex)

    def _carry_out(self, call: Call, confirmation: ConfirmationForm) -> HttpResponse:
        try:
            done = self.action.carry_out(call, self.subject)
        except AlreadySent as repeat:
            return self._note_repeat(repeat)
        except PreconditionFailed:
            messages.warning(self.request, "This changed after you opened the page, so nothing was done. Look again.")
            self.request.session[_KEPT_REASON] = call.reason
            return redirect(f"{self.request.path}?again")
        except Problem as problem:
            call.form.add_problem(problem)
        except OutcomeUnknown as silence:
            call.form.add_error(None, f"The provider could not be asked. {silence}")
        except StoreUnavailable:
            unknown = "DynamoDB did not answer, so this may or may not have been done. Confirming again is safe."
            call.form.add_error(None, unknown)
        else:
            if isinstance(done.result, HttpResponse):
                return done.result
            messages.success(self.request, done.message)
            if isinstance(done.result, Page):
                return render(self.request, "console/page.html", page=done.result, title=done.result.title)
            return redirect(done.url or self.back.url)
        return self._show(call.form, confirmation)

    def _note_repeat(self, repeat: AlreadySent) -> HttpResponse:
        messages.info(self.request, repeat.detail)
        return redirect(self.back.url)

    def _show(self, form: Any, confirmation: ConfirmationForm, changes: Table | None = None) -> HttpResponse:
        snapshot = (self.snapshot or Snapshot.of(self._form())) if form.edits(self.target) else None
        return render(
            self.request,
            "console/confirm.html",
            title=self.action.label,
            action=self.action,
            back=self.back,
            blocks=[changes, *form.review()] if changes else form.review(),
            has_changed=changes is not None,
            opened=editing.write_token(self.request, snapshot, form),
            forms=[form, confirmation] if form.is_last_step else [form],
            has_faulty_field=any(field.errors for shown in (form, confirmation) for field in shown.visible_fields()),
            is_previewed=isinstance(form, PreviewedForm),
            is_last_step=form.is_last_step,
            # While a form has faults in place of a preview, the reason waits unseen.
            kept_reason="" if form.is_last_step else self.request.POST.get("reason", ""),
        )
