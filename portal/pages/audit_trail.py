"""Settings: who did what."""

from django import forms
from django.http import HttpRequest, HttpResponse

from company_forms import cells
from company_forms.audit_entries import changes_in_words
from company_forms.blocks import Table
from core.api.paging import PageQuery, page_of_rows
from core.models import AuditEntry
from payments.queries import audit_trail
from portal import paging
from portal.blocks import BlockPage, when

# By the prefix of a subject's id: what it is, and the URL name of its page.
_SUBJECTS = {
    "pay": ("Payment", "payment"),
    "bat": ("Batch", "batch"),
    "ven": ("Vendor", "vendor"),
    "fs": ("Account", "account"),
    "rec": ("Schedule", "template"),
}


class SearchForm(forms.Form):
    who = forms.CharField(required=False, max_length=200)
    about = forms.CharField(label="About the id", required=False, max_length=200)


class AuditTrail(BlockPage):
    section = "Settings"
    tab = "Audit trail"

    def get(self, request: HttpRequest) -> HttpResponse:
        search = SearchForm(request.GET)
        if not search.is_valid():
            return self.show("Audit trail", [], filters=search, status=400)
        entries = AuditEntry.objects.filter(company_id=self.company.id)
        if who := search.cleaned_data["who"]:
            entries = entries.filter(actor_name__icontains=who)
        if subject := search.cleaned_data["about"]:
            entries = entries.filter(audit_trail.about(subject))
        query = PageQuery(limit=paging.PAGE_SIZE, cursor=paging.cursor_of(request, r"\d{1,18}"))
        found = page_of_rows(entries, query, self._row)
        table = Table("", ["What", "About", "Who", "When>"], found.data, empty="Nothing matches.")
        return self.show("Audit trail", [table], filters=search, next_cursor=found.next_cursor)

    def _row(self, entry: AuditEntry) -> tuple[object, ...]:
        notes = " ".join(filter(None, (changes_in_words(entry), audit_trail.reason_for_company(entry))))
        return (
            cells.noted(cells.words(entry.action), notes),
            self._subject(entry),
            entry.actor_name or entry.actor,
            cells.number(when(entry.at)),
        )

    def _subject(self, entry: AuditEntry) -> str:
        prefix = entry.subject.partition("_")[0]
        if prefix in _SUBJECTS and entry.subject.isidentifier():
            return self.link(*_SUBJECTS[prefix], entry.subject)
        name = entry.details.get("name") or entry.details.get("host")
        if entry.action.startswith("person."):
            # Whoever invites chooses the name, so only the address tells who this is.
            return cells.noted(name, entry.details.get("email"))
        return name if isinstance(name, str) else ""
