"""A bank that takes NACHA files by SFTP, in memory. It reads them by column, without the product's reader."""

import io
import posixpath
from contextlib import contextmanager
from datetime import timedelta
from types import SimpleNamespace
from typing import NamedTuple
from unittest import mock

from core import clock
from rails.files import exchange, sftp
from tests.rails.file_bank import add_file_channel, answer_records

_SETTINGS = {
    "host": "127.0.0.1",
    "port": 1,
    "username": "billpay",
    "host_key": "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAB",
    "upload_directory": "in",
    "returns_directory": "out",
    "staging_directory": "staging",
}
_KINDS = {"BILL PAY": "FUNDING", "RETRY PYMT": "FUNDING", "PAYMENT": "DELIVERY", "REFUND": "REFUND"}
_KINDS |= {"AMOUNT DUE": "COLLECTION", "REIMBURSE": "REIMBURSEMENT", "ACCTVERIFY": "VERIFICATION"}
_SETTLES_AFTER = timedelta(hours=12)


class Rejection(NamedTuple):
    file_name: str
    is_whole_file: bool
    entries: list


class FileBank:
    def __init__(self, faults, random, *, rejects):
        self._rejects = rejects
        self._faults = faults
        self._random = random
        self._acknowledges = False
        self._files = {}
        self._entries = []
        self.received = []

    @contextmanager
    def installed(self):
        exchange._collected_at.clear()
        with mock.patch.object(sftp, "connect", self._connect):
            yield

    def open_account(self):
        self._acknowledges = self._random.random() < 0.5
        add_file_channel(_SETTINGS, settings={"acknowledges_within_hours": 4 if self._acknowledges else None})

    def collect(self):
        """Take uploads away, as banks do, leaving no sign that they arrived."""
        self._files = {path: content for path, content in self._files.items() if not path.startswith("in/")}

    def transfers(self):
        """An entry names its payment by the end of the id only."""
        for entry in self._entries:
            if entry["status"] == "PENDING" and clock.now() > entry["createdAt"] + _SETTLES_AFTER:
                entry["status"] = "SETTLED"
        return [dict(entry) for entry in self._entries]

    def return_transfer(self, id, code):
        entry = next(entry for entry in self._entries if entry["id"] == id)
        entry["status"] = "RETURNED"
        self._files[f"out/{id}.ach"] = answer_records(
            code,
            trace=entry["traceNumber"],
            account=entry["accountNumber"],
            cents=abs(entry["amountCents"]),
            is_debit=entry["isDebit"],
            date=entry["effectiveDate"],
        )

    def reject_by_phone(self, id):
        """Reject an entry or its whole file, however late, and write nothing. Return what staff are told."""
        chosen = next(entry for entry in self._entries if entry["id"] == id)
        entries = [entry for entry in self._entries if entry["file"] == chosen["file"]]
        is_whole = self._random.random() < 0.4 and all(entry["status"] != "RETURNED" for entry in entries)
        rejected = entries if is_whole else [chosen]
        for entry in rejected:
            entry["status"] = "DECLINED"
        return Rejection(chosen["file"], is_whole, rejected)

    def _take(self, name, content):
        self.received.append(name)
        is_rejected = self._rejects and self._random.random() < 0.1
        if is_rejected or self._acknowledges:
            self._files[f"out/{name}.txt"] = f"File {name} was {'rejected' if is_rejected else 'accepted'}.".encode()
        for line in content.decode().splitlines():
            if line[0] == "5":
                description = line[53:63].strip()
                batch = {"kind": _KINDS[description], "description": description, "effectiveDate": line[69:75]}
            elif line[0] == "6":
                account = line[12:29].strip()
                id = f"entry_{len(self._entries)}"
                entry = {"id": id, "provider": "files", "status": "PENDING", "createdAt": clock.now()}
                entry |= {"paymentId": line[39:54], "amountCents": int(line[29:39]), "traceNumber": line[79:94]}
                entry |= batch | {"accountNumber": account, "file": name, "isDebit": line[2] == "7"}
                if entry["kind"] == "VERIFICATION" and entry["isDebit"]:
                    entry["amountCents"] *= -1
                earlier = {other["kind"] for other in self._entries if other["paymentId"] == entry["paymentId"]}
                if entry["description"] == "RETRY PYMT" and earlier - {"FUNDING"}:
                    entry["kind"] = "COLLECTION"
                self._entries.append(entry)
                if is_rejected:
                    entry["status"] = "DECLINED"
                elif self._rejects and self._random.random() < 0.05:
                    entry["status"] = "DECLINED"
                    self._files[f"out/{id}.rej"] = f"{line[:79]}REJ06030{line[87:]}".encode()
                elif account.startswith("9000000"):
                    self.return_transfer(id, f"R{account[-2:]}")

    @contextmanager
    def _connect(self, _channel):
        def remote(action):
            return lambda *args: self._faults.call("sftp", lambda: action(*args), lambda: EOFError("injected"))

        actions = (self._putfo, self._rename, self._stat, self._remove, self._listdir, self._listdir_attr, self._open)
        try:
            yield SimpleNamespace(**{action.__name__[1:]: remote(action) for action in actions})
        except (OSError, EOFError) as error:
            raise sftp.SftpFailed(str(error)) from None

    def _putfo(self, source, path):
        self._files[path] = source.read()

    def _rename(self, old, new):
        self._files[new] = self._remove(old)
        self._take(posixpath.basename(new), self._files[new])

    def _stat(self, path):
        if path not in self._files:
            raise FileNotFoundError(path)
        return SimpleNamespace(filename=posixpath.basename(path), st_size=len(self._files[path]), st_mtime=0, st_mode=0)

    def _remove(self, path):
        self._stat(path)
        return self._files.pop(path)

    def _listdir(self, directory):
        return [file.filename for file in self._listdir_attr(directory)]

    def _listdir_attr(self, directory):
        return [self._stat(path) for path in self._files if path.startswith(f"{directory}/")]

    def _open(self, path):
        return io.BytesIO(self._files[path])
