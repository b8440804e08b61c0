import re

from django.core.files.uploadedfile import SimpleUploadedFile

from console.kit import paging
from rails.files import receiving, transmission
from rails.models import Channel, FileEntry, ReceivedFile
from tests.rails.file_bank import add_file_channel, answer_records
from tests.support.driver import ROUTING_NUMBER


def test_a_file_channel_is_added_and_its_file_downloaded_and_confirmed(world, acme, staff):
    settings = {
        "bank_routing_number": ROUTING_NUMBER,
        "bank_name": "Bank",
        "company_id": "1",
        "company_name": "Billpay",
    }
    fields = {"rails": ["ACH_DEBIT", "ACH_CREDIT"], "cut_offs": "16:00", **settings}
    staff.do("/admin/rails/channel/", "add_channel", name="files", adapter="nacha", priority=0, **fields)
    channel = Channel.objects.get(name="files")
    acme.pay()
    world.run(1)
    assert "1 file made" in staff.do(f"/admin/rails/channel/{channel.pk}/", "cut_files")

    page = f"/admin/rails/achfile/{channel.files.get().pk}/"
    download = staff.post(f"{page}do/download_file/", staff.open_form(f"{page}do/download_file/"))
    assert download.content.startswith(b"101 021000021")
    assert "The bank has it" in staff.read("/admin/rails/achfile/")
    assert "ready to be sent again" in staff.do(page, "confirm_file_not_received")
    staff.post(f"{page}do/download_file/", staff.open_form(f"{page}do/download_file/"))
    assert "recorded as sent" in staff.do(page, "confirm_file_sent")
    returns = SimpleUploadedFile("returns.ach", download.content)
    assert "returns instead" in staff.do("/admin/rails/receivedfile/", "upload_return_file", file=returns)


def test_files_list_their_payments_and_a_stale_one_warns(world, acme, staff, monkeypatch):
    channel = add_file_channel()
    acme.batch(*(acme.instruction(vendor=acme.vendor(name=name)) for name in ("Paper Co", "Ink Ltd")))
    world.run(1)
    (file,) = transmission.cut_now(channel, actor="test")
    page = f"/admin/rails/achfile/{file.pk}/"
    assert "has passed" not in staff.read(f"{page}do/download_file/")
    world.advance(days=3)

    assert "Its effective date, 2027-03-11, has passed" in staff.do(page, "download_file")
    file.refresh_from_db()
    assert file.state == "READY"

    monkeypatch.setattr(paging, "PAGE_SIZE", 1)
    first, second = staff.read(page), staff.read(page, cursor=1)
    assert ("Paper Co" in first) == ("Ink Ltd" in second) != ("Paper Co" in second)
    transmission.download(file, actor="test")
    transmission.confirm_sent(file, actor="test")
    trace = FileEntry.objects.earliest("pk").trace_number
    returned = answer_records("R01", trace=trace, account="11110000", cents=100_00, is_debit=True, date="270311")
    receiving.upload(returned, actor="test")
    shown = staff.read(f"/admin/rails/receivedfile/{ReceivedFile.objects.get().pk}/")
    assert re.search(rf"R01 {trace} (Paper Co|Ink Ltd) Acme \$100.00", shown)
