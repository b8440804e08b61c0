"""Bank accounts and card tokens as they are stored: encrypted, with a fingerprint to compare them by."""

import msgspec

from core import encryption
from payments.domain.value_objects import EncryptedAccount
from rails.transfers import BankAccount


def decrypt_bank_account(account: EncryptedAccount) -> BankAccount:
    return BankAccount(*encryption.decrypt(account.encrypted).split(" "))


def decrypt_card(card: EncryptedAccount) -> str:
    return encryption.decrypt(card.encrypted)


def fingerprint_of(account: BankAccount) -> str:
    return encryption.fingerprint("bank", account.routing_number, account.account_number)


def encrypt_bank_account(account: BankAccount) -> EncryptedAccount:
    plain = " ".join(msgspec.structs.astuple(account))
    return EncryptedAccount(encryption.encrypt(plain), fingerprint_of(account), account.account_number[-4:])


def encrypt_card(token: str) -> EncryptedAccount:
    return EncryptedAccount(encryption.encrypt(token), encryption.fingerprint("card", token), "")
