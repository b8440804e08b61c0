from core.models import Case
from rails.files import exchange
from rails.models import ReceivedFile
from tests.rails.file_bank import add_file_channel
from tests.support.sftp_bank import FileBank

PDF = b"%PDF-1.7\n\x00\x81\x8d"


def test_staff_download_a_banks_document_or_unreadable_file_from_its_case(world, operator, tmp_path, monkeypatch):
    monkeypatch.setattr(exchange, "_collected_at", {})
    contents = {"notice.pdf": PDF, "returns.gpg": PDF[8:]}
    with FileBank(tmp_path).serving() as bank:
        for name, content in contents.items():
            (bank.outbox / name).write_bytes(content)
        exchange.run(add_file_channel(bank.settings))

    for name, content in contents.items():
        page = f"/admin/rails/receivedfile/{ReceivedFile.objects.get(name=f'files/{name}').pk}/"
        download = f"{page}do/download_return_file/"
        case = operator.get(f"/admin/core/case/{Case.objects.get(subject=f'files/{name}').pk}/")
        assert download in case.content.decode()
        assert name in operator.read(page)
        assert operator.post(download, operator.open_form(download)).content == content
