"""Companies' connections to QuickBooks."""

from collections.abc import Sequence

from django.http import HttpRequest

from bookkeeping import actions, backlog, connecting, mapping
from bookkeeping.models import Connection
from company_forms import cells
from company_forms.blocks import Block, Facts, Table
from company_forms.quickbooks import MappingForm, OpenBillsForm, VendorLinkForm
from console.kit.actions import Call, Done, Role, action
from console.kit.links import batch_url, list_url, payments_url, row_link, row_url
from console.kit.model_sections import ModelSection, column
from console.kit.pages import Page
from core.words import counted
from payments.domain.booking import BookingStatus
from payments.models import Vendor

_UNBOOKED = {"Waiting to be booked": BookingStatus.PENDING, "Need attention": BookingStatus.NEEDS_ATTENTION}


def _is_usable(connection: Connection) -> bool:
    return connection.is_usable


def _consent_page(call: Call, company_id: str) -> Done:
    caller = call.caller(company_id)
    url, expires_at = connecting.begin(caller)
    facts = {
        "Company": row_link(caller.company),
        "Link": cells.link(url, cells.code(url)),
        "Works until": cells.moment(expires_at),
    }
    lead = (
        "Open this link, or give it to an administrator of the company's QuickBooks, who agrees there. It works once. "
        "Then map the accounts."
    )
    return Done("The link is made.", result=Page("Connect QuickBooks", [Facts("", facts)], lead=lead, tone="warn"))


_CONNECTING = (
    "Makes a link with which an administrator of the company's QuickBooks gives access. "
    "Connecting another QuickBooks company than before drops the mapping."
)


@action(
    "Connect QuickBooks",
    _CONNECTING,
    applies=lambda company: Connection.find(company.id) is None,
    role=Role.ADMINISTRATOR,
)
def connect_quickbooks(call: Call) -> Done:
    return _consent_page(call, call.target.id)


@action("Connect again", _CONNECTING, role=Role.ADMINISTRATOR)
def reconnect_quickbooks(call: Call) -> Done:
    return _consent_page(call, call.target.company_id)


@action(
    "Map accounts",
    "Says which QuickBooks accounts payments are booked to from now on. Bookings that waited for one then go on.",
    form=MappingForm,
    applies=_is_usable,
)
def map_quickbooks_accounts(call: Call) -> Done:
    call.form.save()
    return Done("The accounts are mapped.")


@action(
    "Add its vendors",
    "Adds each active QuickBooks vendor that the company lacks, with its name and mail address. "
    "Each needs a bank account or an address before it can be paid.",
    applies=_is_usable,
    role=Role.ADMINISTRATOR,
)
def import_quickbooks_vendors(call: Call) -> Done:
    count = mapping.import_vendors(call.caller(call.target.company_id))
    return Done(f"{counted(count, 'vendor')} added.", list_url(Vendor, company=call.target.company_id))


@action(
    "Link a vendor",
    "Says that two vendors with different names are one, so that its bills are paid to it and booked against it.",
    form=VendorLinkForm,
    applies=_is_usable,
    role=Role.ADMINISTRATOR,
)
def link_quickbooks_vendor(call: Call) -> Done:
    call.form.save()
    return Done("The vendors are linked.")


@action(
    "Pay open bills",
    "Makes one payment for each vendor, with credits netted. Nothing is paid until you confirm the preview.",
    form=OpenBillsForm,
    applies=_is_usable,
    tone="primary",
)
def pay_open_bills(call: Call) -> Done:
    return Done("The bills are accepted.", batch_url(call.once(call.target.company_id, call.form.save)))


@action(
    "Sync and book again",
    "Reads QuickBooks now, and asks again for the company's bookings that need attention. "
    "Those whose bill was entered late are left, to be decided one by one.",
    applies=_is_usable,
)
def sync_quickbooks(call: Call) -> Done:
    actions.sync_now(call.target, actor=call.actor, retry_bookings=True)
    return Done("The sync is queued.")


@action(
    "Disconnect",
    "Forgets the tokens. Nothing is booked until the company connects again.",
    applies=lambda connection: connection.state != Connection.State.DISCONNECTED,
    role=Role.ADMINISTRATOR,
    tone="danger",
)
def disconnect_quickbooks(call: Call) -> Done:
    connecting.disconnect(call.target.company_id, actor=call.actor)
    return Done("QuickBooks is disconnected.")


def _is_failing(connection: Connection) -> bool:
    return connection.is_usable and connection.failing_since is not None


def _badge(connection: Connection) -> str:
    if _is_failing(connection):
        return cells.badge("NOT_ANSWERING", "bad")
    return cells.badge(connection.state, "bad" if connection.state == Connection.State.LAPSED else "")


def _state(connection: Connection) -> str:
    since = f"since {connection.failing_since:%Y-%m-%d %H:%M}" if _is_failing(connection) else ""
    return cells.noted(_badge(connection), since)


def _count_link(connection: Connection, status: BookingStatus, count: int) -> str:
    text = f"{count:,} or more" if count >= backlog.MOST_COUNTED else f"{count:,}"
    return cells.link(payments_url(company=connection.company_id, booking=status), text) if count else "0"


def outage_in_words() -> str:
    count, since = backlog.failing()
    companies = f"{count:,} {'company' if count == 1 else 'companies'}"
    return f"QuickBooks has not answered since {since:%Y-%m-%d %H:%M} UTC, for {companies}." if since else ""


def backlog_table(overview: backlog.Overview) -> list[Table]:
    rows = [
        (
            cells.link(row_url(Connection, connection.pk), connection.company.name),
            _state(connection),
            cells.number(_count_link(connection, backlog.waiting_status(connection), count)),
        )
        for connection, count in overview.waiting.items()
    ]
    title = f"{'' if overview.is_whole else 'At least '}{counted(overview.total, 'payment')} waiting to be booked"
    note = "" if overview.is_whole else "Not all were counted. Each connection's page has its own figure."
    return [Table(title, ["Company", "QuickBooks", "Waiting>"], rows, note=note)] if rows else []


class Connections(ModelSection):
    title = "QuickBooks"
    icon = "menu_book"
    list_display = [
        "company",
        "realm_id",
        column("State", _state),
        column("Synced", lambda connection: cells.moment(connection.synced_at)),
    ]
    list_filter = ["state"]
    search_fields = ["company__name", "=company__id", "=realm_id"]
    ordering = ["-pk"]
    item_actions = (
        pay_open_bills,
        map_quickbooks_accounts,
        import_quickbooks_vendors,
        link_quickbooks_vendor,
        sync_quickbooks,
        reconnect_quickbooks,
        disconnect_quickbooks,
    )
    list_note = "To connect a company, open its page."

    def list_blocks(self, request: HttpRequest) -> Sequence[Block]:
        return backlog_table(backlog.overview())

    def name_of(self, item: Connection) -> str:
        return f"QuickBooks of {item.company}"

    def subject_of(self, item: Connection) -> str:
        return item.company_id

    def page(self, request: HttpRequest, item: Connection) -> Page:
        facts = {
            "Company": row_link(item.company),
            "Connected": cells.moment(item.connected_at),
            "Synced": cells.moment(item.synced_at),
            "Next sync": cells.moment(item.next_sync_at if item.is_usable else None),
        }
        for label, status in _UNBOOKED.items():
            facts[label] = _count_link(item, status, backlog.count(item, status))
        accounts = [
            ("Any bank account", item.bank_account_id or "Not chosen"),
            ("Any card", item.card_account_id or "Not chosen"),
            ("Payments that match no bill", item.expense_account_id or "Not chosen"),
            ("Card fees", item.account_for_fees or "Not chosen"),
            *(
                (row_link(mapping.funding_source), mapping.account_id)
                for mapping in item.mappings.select_related()[:100]
            ),
        ]
        blocks = [
            Facts("Connection", facts, half=True),
            Table("Accounts", ["For", "QuickBooks account id"], accounts, half=True),
        ]
        lead = item.lapse_cause
        if _is_failing(item):
            lead = f"QuickBooks has not answered since {item.failing_since:%Y-%m-%d %H:%M} UTC. Bookings wait for it."
        return Page(self.name_of(item), blocks, _badge(item), cells.code(item.realm_id), lead=lead, tone="bad")
