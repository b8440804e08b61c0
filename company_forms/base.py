"""What forms have in common: refusals beside their fields, and a preview before the deed."""

import hashlib
from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeVar

import msgspec
import pydantic
from django import forms
from django.core.paginator import Page, Paginator
from django.http import QueryDict

from companies.access import Caller
from company_forms import refusals
from company_forms.blocks import Block, Link, Notice
from core import encryption
from core.api.inputs import faults_of
from core.problems import Fault, Problem

M = TypeVar("M", bound=pydantic.BaseModel)
T = TypeVar("T")

_PREVIEW_PAGE_SIZE = 200
_CHANGED_BETWEEN_PAGES = "This has changed since the page that you were on, so it is shown from the start."


class Form(forms.BaseForm):
    """One that `edits` is saved under a lock, and only if its subject is as it was.

    `clean` may raise a `Problem`, as services do. Each of its faults is shown beside the field that it names.
    """

    # Whether sending the form now carries it out.
    is_last_step = True
    # Fields that a link to the form may fill in.
    prefilled: Sequence[str] = ()

    def full_clean(self) -> None:
        try:
            super().full_clean()
        except Problem as problem:
            self.add_problem(problem)

    def add_problem(self, problem: Problem) -> None:
        for fault in problem.faults:
            self.add_fault(fault)

    def add_fault(self, fault: Fault) -> None:
        field = self.field_at_fault(fault)
        message = refusals.reword(fault) if field else refusals.describe(fault)
        if message not in self.errors.get(field or "__all__", ()):
            self.add_error(field, message)

    def field_at_fault(self, fault: Fault) -> str | None:
        name = refusals.field_of(fault)
        shown = {field.name for field in self.visible_fields()}
        return next((field for field in (name, refusals.snake_case(name)) if field in shown), None)

    @classmethod
    def edits(cls, target: Any) -> bool:
        """Say whether confirming replaces stored values with the form's."""
        return False

    @classmethod
    def lock(cls, target: Any) -> None:
        """Keep others from changing the subject until the transaction ends, and read it afresh."""
        target.refresh_from_db(from_queryset=type(target).objects.select_for_update())

    def watched(self) -> dict[str, str]:
        """Return, in words and by label, whatever else of the subject matters and has no field that shows it."""
        return {}

    def review(self) -> Sequence[Block]:
        """Return what to look over before confirming."""
        return ()


class ActionForm(Form, forms.Form):
    """`target` is the thing acted on, or None."""

    # Drawn below the fields.
    extra_template = ""
    # Where a form offers a page of choices: the label of a box that fills in `find`, and the way to further pages.
    search_label = ""
    links: Sequence[Link] = ()

    def __init__(self, target: Any, *args: Any, **kwargs: Any) -> None:
        self.target = target
        super().__init__(*args, **kwargs)
        self.prepare()

    def prepare(self) -> None:
        """Fit the fields to the target."""


class CallerForm(ActionForm):
    """Asks for something on a company's behalf. Its target is the `Caller`.

    `payment_url` gives a payment's page on the site that shows the form.
    """

    data: QueryDict

    def __init__(self, caller: Caller, *args: Any, payment_url: Callable[[str], str], **kwargs: Any) -> None:
        self.payment_url = payment_url
        self.caller = caller
        self.company = caller.company
        super().__init__(caller, *args, **kwargs)

    def send_back(self, **values: str | None) -> None:
        """Change what the form will carry when it is shown again."""
        self.data = self.data.copy()
        for name, value in values.items():
            self.data.setlist(name, [] if value is None else [value])


class PreviewedForm(CallerForm):
    """Is sent once for a preview, and again to confirm that. Carry it out only if it `is_as_previewed`."""

    seen_digest = forms.CharField(widget=forms.HiddenInput, required=False)
    is_last_step = False
    is_as_previewed = False
    _has_changed = False

    def make_preview(self) -> Iterable[object]:
        """Work out what confirming would do, and store nothing. Return the facts that must not change unseen."""
        raise NotImplementedError

    def preview(self) -> Sequence[Block]:
        raise NotImplementedError

    def clean(self) -> None:
        if not self.errors:
            outcome = msgspec.json.encode(list(self.make_preview()))
            digest = encryption.fingerprint("preview", hashlib.sha256(outcome).hexdigest())
            self._has_changed = digest != self.cleaned_data["seen_digest"]
            self.is_as_previewed = not self._has_changed and "preview" not in self.data
            self.is_last_step = True
            self.send_back(seen_digest=digest)

    def review(self) -> Sequence[Block]:
        if not self.is_last_step:
            return ()
        was_turning_a_page = bool(self.data.get("preview"))
        notices = [Notice("", _CHANGED_BETWEEN_PAGES)] if was_turning_a_page and self._has_changed else []
        return [*notices, *self.preview()]

    def page_of(self, title: str, items: Sequence[T]) -> Page[T]:
        """Return the page to show in the table with this title. Its buttons send `preview=<title>:<number>`."""
        asked_of, _, number = str(self.data.get("preview", "")).partition(":")
        is_asked_for = asked_of == title and not self._has_changed
        return Paginator(items, _PREVIEW_PAGE_SIZE).get_page(number if is_asked_for else 1)


def checked_as(kind: type[M], values: dict[str, Any]) -> M:
    """Apply the API's own input rules to what was typed."""
    try:
        return kind.model_validate(values, by_name=True)
    except pydantic.ValidationError as error:
        raise Problem.of(faults_of(error)) from None
