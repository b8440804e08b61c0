"""Where the money is. The page reads one item for each company, and a bounded number of payments."""

from collections.abc import Iterator, Sequence
from decimal import Decimal

from django import forms
from django.http import HttpRequest, HttpResponse

from company_forms import cells
from company_forms.base import ActionForm, checked_as
from company_forms.blocks import Block, Link, Table, Tile, Tiles
from console import reconciliation
from console.kit.actions import Call, Done, Role, action
from console.kit.links import company_link, company_names, list_url, payment_link, row_link
from console.kit.pages import Page, render_page
from console.kit.sections import Section
from console.monitoring import reserve_use
from console.monitoring.reserve_use import ReserveUse
from console.pages import checks, reconciling
from console.reconciliation import latest
from console.reconciliation.latest import LatestReconciliation
from core.models import Case
from core.money import format_cents
from core.words import counted
from ledger import api, deposits, reports, reserve
from ledger.accounts import AccountType
from ledger.reports import TrialBalance
from payments.domain.pending_actions import CaseKind
from payments.store.payments import load_payments
from rails import channels

_MOST_DEBTORS = 25
_MOST_WAITING = 10
_MOST_DEPOSITS = 10


class DepositForm(ActionForm):
    channel = forms.ChoiceField(choices=lambda: [(channel.name, channel.name) for channel in channels.all_channels()])
    amount = forms.DecimalField(
        label="Amount in dollars", max_digits=13, decimal_places=2, help_text="Negative for money taken out."
    )
    reference = forms.CharField(
        max_length=200, help_text="The transfer's id on the statement. A reference counts once at a channel."
    )

    def clean_amount(self) -> Decimal:
        amount: Decimal = self.cleaned_data["amount"]
        if not amount:
            raise forms.ValidationError("Give a positive amount to put money in, or a negative one to take it out.")
        return amount

    def review(self) -> Sequence[Block]:
        return [_reserve_table(reports.trial_balance())]


@action(
    "Record the reserve",
    "Records the operator's own money as put into a channel's account, or taken out. Move it at the bank first.",
    form=DepositForm,
    role=Role.ADMINISTRATOR,
)
def record_reserve(call: Call) -> Done:
    typed = {**call.data, "amount_cents": int(call.data["amount"] * 100)}
    deposit = checked_as(api.Deposit, {name: typed[name] for name in api.Deposit.model_fields})
    if not deposits.record(deposit.channel, deposit.amount_cents, deposit.reference, actor=call.actor):
        return Done("This was recorded before, so nothing has changed.")
    direction = "put into" if deposit.amount_cents > 0 else "taken out of"
    return Done(f"{format_cents(abs(deposit.amount_cents))} is recorded as {direction} {deposit.channel}.")


class Money(Section):
    key = "console_money"
    title = "Money"
    icon = "account_balance_wallet"
    list_actions = (reconciling.reconcile, record_reserve)

    def list_view(self, request: HttpRequest) -> HttpResponse:
        ledger = reports.trial_balance()
        use = reserve_use.read(ledger)
        last = latest.read()
        blocks = [
            _headline(ledger, use),
            _cash_table(ledger, last),
            *([*reconciling.not_checked(last), *reconciling.under_way(last.balances)] if last else ()),
            _reserve_table(ledger, self.buttons(request, among=[record_reserve])),
            *_waiting_table(use),
            _owed_table(ledger),
            _deposits_table(),
        ]
        lead, tone = _standing(use, last)
        page = Page(
            self.title, blocks, buttons=self.buttons(request, among=[reconciling.reconcile]), lead=lead, tone=tone
        )
        return render_page(request, page)


def _standing(use: ReserveUse, last: LatestReconciliation | None) -> tuple[str, str]:
    if last is None:
        lead = "The ledger has not been compared with the providers yet."
        tone = "warn"
    else:
        lead = f"Last reconciled on {last.ended_at:%Y-%m-%d at %H:%M} UTC: {reconciling.verdict(last)}"
        tone = reconciling.tone_of(last)
    if use.ratio > reserve_use.LOW_ABOVE:
        return f"The reserve is low. {lead}", "bad"
    return lead, tone


def _headline(ledger: TrialBalance, use: ReserveUse) -> Tiles:
    payouts = ledger.total(AccountType.PAYOUTS_IN_TRANSIT)
    is_low = use.ratio > reserve_use.LOW_ABOVE
    tiles = [
        Tile(
            "Cash",
            format_cents(ledger.total(AccountType.CASH)),
            f"and {format_cents(payouts)} on its way to a bank" if payouts else "at all channels",
        ),
        Tile("In transit", format_cents(-ledger.total(AccountType.IN_TRANSIT)), "collected and not yet delivered"),
        Tile(
            "Checks outstanding",
            format_cents(-ledger.total(AccountType.CHECKS_OUTSTANDING)),
            "not yet cashed",
            checks.button().url,
        ),
        Tile("Owed", format_cents(use.owed_cents), "by companies", tone="warn" if use.owed_cents else ""),
        Tile(
            "Reserve free",
            format_cents(use.free_cents),
            f"{format_cents(use.claimed_cents)} claimed",
            tone="bad" if is_low or use.free_cents < 0 else "",
        ),
    ]
    return Tiles("", tiles)


def _cash_table(ledger: TrialBalance, last: LatestReconciliation | None) -> Table:
    cash = ledger.by_channel(AccountType.CASH)
    reconciled = {balance.channel: balance for balance in last.balances} if last else {}
    rows = []
    for channel in channels.all_channels():
        then = reconciled.get(channel.name)
        figures = ["", "", ""]
        if then and then.provider_cents is not None:
            figures = [cells.money(cents) for cents in (then.provider_cents, then.ledger_cents, then.under_way_cents)]
        now = cells.money(cash.get(channel.name, 0))
        rows.append((row_link(channel), now, *figures, reconciling.difference_cell(then)))
    headings = ["Channel", "Cash now>", "Provider then>", "Ledger then>", "Under way then>", "Difference>"]
    has_differences = last and last.difference_count
    links = [Link("Open differences", list_url(Case, kind=reconciliation.CASE_KIND))] if has_differences else []
    note = "“Then” is the last reconciliation."
    return Table("Cash by channel", headings, rows, "There are no channels.", note=note, links=links)


def _reserve_table(ledger: TrialBalance, links: Sequence[Link] = ()) -> Table:
    claimed = ledger.by_channel(AccountType.RESERVE_CLAIMED)
    standing = reserve.read()
    rows = [
        (
            channel.name,
            cells.money(standing.free_cents.get(channel.name, 0)),
            cells.money(-claimed.get(channel.name, 0)),
        )
        for channel in channels.all_channels()
        if standing.free_cents.get(channel.name) or claimed.get(channel.name)
    ]
    note = (
        "Claimed money has paid vendors ahead of a card payout. What companies owe is already taken from what is free."
    )
    empty = "There is none, so a card-funded payment waits for its payout."
    return Table("Reserve", ["Channel", "Free>", "Claimed>"], rows, empty, note=note, links=links)


def _waiting_table(use: ReserveUse) -> Iterator[Table]:
    if not use.waiting_payments:
        return
    oldest = reserve_use.waiting().order_by("pk").values_list("subject", flat=True)[:_MOST_WAITING]
    payments = load_payments(oldest)
    names = company_names(payment.company_id for payment in payments)
    rows = [
        (payment_link(payment.id), names[payment.company_id], cells.money(payment.amount_cents)) for payment in payments
    ]
    total = format_cents(sum(payment.amount_cents for payment in payments))
    note = f"{counted(use.waiting_payments, 'payment')}, for {total}."
    if use.waiting_payments > len(payments):
        note = f"The oldest {len(payments)} of {use.waiting_payments:,} payments. These alone come to {total}."
    links = [Link("All of them", list_url(Case, kind=CaseKind.NOT_COVERED))]
    yield Table("Waiting for the reserve", ["Payment", "Company", "Amount>"], rows, note=note, links=links)


def _owed_table(ledger: TrialBalance) -> Table:
    owed = {company_id: cents for company_id, cents in ledger.by_company(AccountType.OWED).items() if cents}
    largest = sorted(owed, key=owed.__getitem__, reverse=True)[:_MOST_DEBTORS]
    names = company_names(largest)
    rows = [
        (
            company_link(company_id, names[company_id]),
            cells.link(list_url(Case, q=company_id), "Cases"),
            cells.money(owed[company_id]),
        )
        for company_id in largest
    ]
    note = f"The largest {len(rows)} of {len(owed):,}." if len(owed) > len(rows) else ""
    return Table("Owed by companies", ["Company", "", "Owed>"], rows, "Nobody owes anything.", half=True, note=note)


def _deposits_table() -> Table:
    made = [deposit for channel in channels.all_channels() for deposit in deposits.history(channel.name)]
    made.sort(key=lambda deposit: deposit.at, reverse=True)
    rows = [
        (
            cells.noted(deposit.reference, cells.moment(deposit.at)),
            cells.noted(cells.money(deposit.amount_cents), deposit.channel),
        )
        for deposit in made[:_MOST_DEPOSITS]
    ]
    return Table("Latest reserve entries", ["Reference", "Amount>"], rows, half=True)


money = Money()
