from playwright.sync_api import expect

from console.pages import channel_form
from core.models import AuditEntry
from rails import breaker, config
from rails.models import Channel
from tests.console.addresses import CHANNELS
from tests.console.browsing import confirm, fill
from tests.rails.file_bank import add_file_channel


def test_a_channels_secrets_are_write_only_and_kept_when_left_empty(staff):
    channel = Channel.objects.get(name="bank")
    page = f"/admin/rails/channel/{channel.pk}/"
    before = channel.secret_values()

    assert "The channel is changed" in staff.do(page, "change_channel", api_key="a-new-api-key", priority=3)
    assert "RTP and checks need this" in staff.do(page, "change_channel", account_number_id="")
    assert "Type them again" in staff.do(page, "change_channel", base_url="http://127.0.0.1:1")

    channel.refresh_from_db()
    assert (channel.priority, channel.secret_values()) == (3, before | {"api_key": "a-new-api-key"})
    seen = staff.get(page).content + staff.get(f"{page}do/change_channel/").content
    assert "a-new-api-key" not in seen.decode() + channel.secrets + str(list(AuditEntry.objects.values()))


def test_a_paused_channel_is_passed_over_and_a_refresh_closes_its_breaker(world, acme, operator):
    page = f"/admin/rails/channel/{Channel.objects.get(name='bank').pk}/"
    operator.do(page, "pause_channel")
    payment = acme.pay()
    world.run()
    assert {transfer["provider"] for transfer in world.transfers(payment)} == {"backup_bank"}
    assert "The channel bank is paused" in operator.read("/admin/")

    for _ in range(breaker.FAILURES_TO_OPEN):
        breaker.note_failure("bank")
    assert "Breaker open" in operator.do(page, "resume_channel")
    assert "Healthy" in operator.do(page, "refresh_channel")


def test_a_pinned_channel_goes_first_until_it_is_unpinned(world, acme, operator):
    page = f"/admin/rails/channel/{Channel.objects.get(name='backup_bank').pk}/"
    providers = []

    for action in ("pin_channel", "unpin_channel"):
        operator.do(page, action)
        payment = acme.pay()
        world.drain()
        providers += [transfer["provider"] for transfer in world.transfers(payment)]

    assert providers == ["backup_bank", "bank"]


def test_a_channel_is_added_by_its_adapters_own_fields(console):
    console.goto(f"{CHANNELS}do/add_channel/")
    console.get_by_label("Adapter").select_option(label="NACHA files")
    expect(console.get_by_label("API key")).to_be_hidden()
    console.get_by_label("ACH debit").check()
    bank = {"Bank's routing number": "091000019", "Bank's name": "First", "Cut-offs": "9:00, 16:30"}
    fill(console, {"Name": "files", "Company id": "1", "Company name": "Billpay"} | bank)
    confirm(console, "The channel is added")

    assert Channel.objects.get(name="files").settings == {
        "bank_routing_number": "091000019",
        "bank_name": "First",
        "cut_offs": ["09:00", "16:30"],
        "company_id": "1",
        "company_name": "Billpay",
    }


def test_every_setting_of_a_channel_has_a_field_and_sftp_survives_an_edit(staff):
    assert set(channel_form.FIELDS) == set().union(*map(channel_form.fields_of, config.SETTINGS_TYPES))
    directories = {f"{kind}_directory": kind for kind in ("upload", "returns", "staging")}
    sftp = {"host": "127.0.0.1", "port": 2222, "username": "u", "host_key": "ssh-ed25519 AAAA", **directories}
    channel = add_file_channel(sftp, settings={"payer_as_company_name": False})
    before = channel.settings, channel.secret_values()
    page = f"{CHANNELS}{channel.pk}/"

    assert "Type them again" in staff.do(page, "change_channel", sftp_host="localhost")
    assert "SFTP port 2222" in staff.do(page, "change_channel", priority=5)
    channel.refresh_from_db()
    assert (channel.settings, channel.secret_values()) == before


def test_pausing_names_the_rails_that_have_no_backup(world, console):
    Channel.objects.filter(name="backup_bank").update(rails=["ACH_DEBIT", "ACH_CREDIT", "WIRE"])
    world.advance(3)
    console.goto(f"{CHANNELS}{Channel.objects.get(name='bank').pk}/do/pause_channel/")

    expect(console.get_by_role("note")).to_contain_text("No other channel can take over: RTP, Check.")
    expect(console.get_by_role("row", name="ACH credit")).to_contain_text("backup_bank")
