"""Starting a reconciliation, and showing what one found."""

from collections.abc import Sequence

from django import forms

from company_forms import cells
from company_forms.base import ActionForm
from company_forms.blocks import Block, Table
from console import reconciliation
from console.kit.actions import Call, Done, action
from console.kit.forms import CompanyField
from console.kit.links import payment_link
from console.kit.pages import Page
from console.monitoring import gauges
from console.reconciliation.latest import LatestReconciliation
from console.reconciliation.results import DELAY_IN_WORDS, ChannelBalance, Reconciliation
from console.reconciliation.running import DEFAULT_DAYS, MAX_DAYS
from core.models import AuditEntry
from core.words import counted

_SUBJECT = "reconciliation"
NOT_CHECKED = cells.number(cells.badge("NOT_CHECKED", "warn"))


class ReconcileForm(ActionForm):
    company = CompanyField(required=False, help_text="Leave it empty for all companies, and to compare the balances.")
    days = forms.IntegerField(label="Days to look back", min_value=1, max_value=MAX_DAYS, initial=DEFAULT_DAYS)

    def review(self) -> Sequence[Block]:
        rows = [
            (
                cells.moment(run.at),
                run.actor_name or run.actor,
                *map(run.details.get, ("checked", "found", "not_checked")),
            )
            for run in AuditEntry.objects.filter(subject=_SUBJECT).order_by("-pk")[:5]
        ]
        age = gauges.last_reconciliation_age_seconds.read_unlabelled()
        note = "" if age is None else f"The last complete nightly run was {cells.duration(age)} ago."
        headings = ["When", "Who", "Compared", "Differences", "Not checked"]
        return [Table("Earlier runs from here", headings, rows, note=note)]


@action(
    "Reconcile now",
    "Compares our payments and ledger with the providers and QuickBooks, and opens a case for each difference.",
    form=ReconcileForm,
)
def reconcile(call: Call) -> Done:
    company_id = call.data["company"].id if call.data["company"] else None
    result = reconciliation.run_on_request(company_id, days=call.data["days"], actor=call.actor)
    rows = [
        (cells.words(found.kind), found.source, payment_link(found.payment_id), found.detail)
        for found in result.differences
    ]
    blocks = [
        Table("Differences", ["Kind", "Source", "Payment", "Detail"], rows),
        *not_checked(result),
        *_balances(result.balances),
        *under_way(result.balances),
    ]
    page = Page("Reconciliation", blocks, lead=verdict(result), tone=tone_of(result))
    return Done("The reconciliation has ended.", result=page)


def verdict(result: Reconciliation | LatestReconciliation) -> str:
    payments = counted(result.checked, "payment")
    found = f"{payments} compared, {counted(result.difference_count, 'difference')} found."
    if not result.not_checked_count:
        return found
    return f"{found} {counted(result.not_checked_count, 'thing')} could not be checked."


def tone_of(result: Reconciliation | LatestReconciliation) -> str:
    if result.difference_count:
        return "bad"
    return "warn" if result.not_checked_count else "good"


def not_checked(result: Reconciliation | LatestReconciliation) -> list[Block]:
    rows = [
        (cells.noted(skipped.source, cells.words(skipped.reason)), skipped.detail) for skipped in result.not_checked
    ]
    more = result.not_checked_count - len(rows)
    return [Table("Not checked", ["Source", "Why"], rows, note=f"And {more:,} more." if more else "")] if rows else []


def under_way(balances: Sequence[ChannelBalance]) -> list[Block]:
    rows = [
        (balance.channel, DELAY_IN_WORDS[part.kind], cells.number(part.count), cells.money(part.amount_cents))
        for balance in balances
        for part in balance.under_way
    ]
    return [Table("Under way when reconciled", ["Channel", "What", "Count>", "Amount>"], rows)] if rows else []


def difference_cell(balance: ChannelBalance | None) -> str:
    if balance is None or balance.difference_cents is None:
        return NOT_CHECKED
    return cells.money(balance.difference_cents)


def _balances(balances: Sequence[ChannelBalance]) -> list[Block]:
    rows = [
        (
            balance.channel,
            cells.money(balance.provider_cents),
            cells.money(balance.ledger_cents),
            "" if balance.provider_cents is None else cells.money(balance.under_way_cents),
            difference_cell(balance),
        )
        for balance in balances
    ]
    return [Table("Balances", ["Channel", "Provider>", "Ledger>", "Under way>", "Difference>"], rows)] if rows else []
