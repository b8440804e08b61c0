from functools import partial
from typing import Any

import msgspec
from django.db import models

from companies.models import Company
from core import audit, clock, encryption
from core.fields import EncryptedField
from core.ids import new_id
from payments.accounts import decrypt_bank_account, encrypt_bank_account
from payments.domain.states import FundingMethod
from payments.domain.value_objects import EncryptedAccount
from payments.domain.verification import Authorization, HolderType, Verification
from rails.transfers import Address, BankAccount


class AccountHolder(models.Model):
    encrypted_account = EncryptedField(blank=True, editable=False)
    fingerprint = models.CharField(max_length=24, blank=True, editable=False)
    last4 = models.CharField("account ends in", max_length=4, blank=True, editable=False)
    routing_number = models.CharField(max_length=9, blank=True, editable=False)
    account_type = models.CharField(max_length=8, blank=True, editable=False)
    created_at = models.DateTimeField(default=clock.now, editable=False)

    class Meta:
        abstract = True

    @property
    def account(self) -> EncryptedAccount | None:
        return (
            EncryptedAccount(self.encrypted_account, self.fingerprint, self.last4) if self.encrypted_account else None
        )

    def set_account(self, account: EncryptedAccount) -> None:
        self.encrypted_account = account.encrypted
        self.fingerprint = account.fingerprint
        self.last4 = account.last4

    def set_bank_account(self, account: BankAccount) -> None:
        self.set_account(encrypt_bank_account(account))
        self.routing_number = account.routing_number
        self.account_type = account.account_type

    def masked_account(self) -> dict[str, str | None]:
        """Return as much of the bank account as the audit trail may hold."""
        return {
            "routing_number": self.routing_number or None,
            "account_number": f"ending {self.last4}" if self.last4 else None,
            "account_type": self.account_type or None,
        }

    def account_changes_to(self, after: "AccountHolder") -> dict[str, Any]:
        """Return the masked old and new values. Two numbers that end alike still show as two."""
        changed = audit.changes(self.masked_account(), after.masked_account())
        if self.account and after.account and self.last4 == after.last4 and self.fingerprint != after.fingerprint:
            numbers = {decrypt_bank_account(account).account_number for account in (self.account, after.account)}
            if len(numbers) > 1:
                changed["account_number"] = {"was": f"ending {self.last4}", "now": f"another, ending {after.last4}"}
        return changed


class Vendor(AccountHolder):
    """Change one through `services.vendors`, which holds payments when its account, name or address is edited."""

    id = models.CharField(primary_key=True, max_length=40, default=partial(new_id, "ven"), editable=False)
    company = models.ForeignKey(Company, on_delete=models.PROTECT, related_name="vendors", db_index=False)
    external_id = models.CharField(max_length=100, null=True, blank=True)
    name = models.CharField(max_length=200)
    name_key = models.TextField(editable=False, db_index=True)
    email = models.EmailField(blank=True)
    address = models.JSONField(null=True, blank=True)
    metadata = models.JSONField(default=dict, blank=True)
    # Of the account that it was created with. It never changes, because the vendor's bills are claimed under it.
    first_fingerprint = models.CharField(max_length=24, blank=True, editable=False)
    # Counts edits of the account. Payments are held until one to the current version has been approved.
    account_version = models.PositiveIntegerField(default=0, editable=False)
    approved_version = models.PositiveIntegerField(default=0, editable=False)
    account_changed_by = models.CharField(max_length=200, blank=True, editable=False)
    # The same for the name and address, which hold checks. An edit can keep part of the last, so all editors count.
    payee_version = models.PositiveIntegerField(default=0, editable=False)
    approved_payee_version = models.PositiveIntegerField(default=0, editable=False)
    payee_changed_by = models.JSONField(default=list, editable=False)
    # Its name before the edits that `payee_changed_by` made.
    former_name = models.CharField(max_length=200, blank=True, editable=False)
    # Set with an edit, and cleared once unsent payments are held and the company has been told.
    change_unannounced = models.BooleanField(default=False, editable=False)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["company", "external_id"], name="one_vendor_per_external_id")]
        indexes = [
            models.Index(fields=["company", "id"]),
            models.Index(fields=["id"], condition=models.Q(change_unannounced=True), name="vendor_change_unannounced"),
        ]

    def __str__(self) -> str:
        return self.name

    def set_account(self, account: EncryptedAccount) -> None:
        super().set_account(account)
        if self._state.adding:
            self.first_fingerprint = account.fingerprint

    @property
    def address_in_words(self) -> str:
        return str(msgspec.convert(self.address, Address)) if self.address else ""

    @property
    def account_awaits_approval(self) -> bool:
        return self.approved_version < self.account_version

    @property
    def payee_awaits_approval(self) -> bool:
        return self.approved_payee_version < self.payee_version


class MicroDeposits(AccountHolder):
    """Two small credits to a company's account, and the debit that takes them back. An account gets them once."""

    # That of the funding source that first named the account.
    id = models.CharField(primary_key=True, max_length=40)
    company = models.ForeignKey(Company, on_delete=models.PROTECT, related_name="+", db_index=False)
    holder_name = models.CharField(max_length=200)
    holder_type = models.CharField(max_length=20)
    encrypted_amounts = EncryptedField()
    trace_id = models.CharField(max_length=32)
    channel = models.CharField(max_length=40, blank=True)
    # Attempts that were not definitely refused. While there is one, the channel may have an entry.
    open_attempts = models.PositiveIntegerField(default=0)
    sent_at = models.DateTimeField(null=True)
    next_check_at = models.DateTimeField(null=True, db_index=True)
    # Why they can no longer verify the account.
    failure = models.CharField(max_length=300, blank=True)

    class Meta:
        verbose_name_plural = "micro-deposits"
        constraints = [models.UniqueConstraint(fields=["company", "fingerprint"], name="deposits_once_per_account")]

    @property
    def amounts_cents(self) -> list[int]:
        return [int(cents) for cents in encryption.decrypt(self.encrypted_amounts).split()]


class MicroEntry(models.Model):
    """One of the three transfers. The debit is the last."""

    deposits = models.ForeignKey(MicroDeposits, on_delete=models.PROTECT, related_name="entries", db_index=False)
    number = models.PositiveSmallIntegerField()
    # Empty until the channel has said anything.
    state = models.CharField(max_length=20, blank=True)
    code = models.CharField(max_length=100, blank=True)
    reference = models.CharField(max_length=200, blank=True, db_index=True)
    trace_number = models.CharField(max_length=40, blank=True, db_index=True)

    class Meta:
        ordering = ["number"]
        constraints = [models.UniqueConstraint(fields=["deposits", "number"], name="one_micro_entry_per_number")]

    @property
    def is_debit(self) -> bool:
        return self.number == 2


class WrongGuess(models.Model):
    """A wrong answer about micro-deposits. It counts against the account and against the company."""

    company = models.ForeignKey(Company, on_delete=models.CASCADE, related_name="+")
    account_key = models.CharField(max_length=24)
    at = models.DateTimeField(default=clock.now)


class FundingSource(AccountHolder):
    id = models.CharField(primary_key=True, max_length=40, default=partial(new_id, "fs"), editable=False)
    company = models.ForeignKey(Company, on_delete=models.PROTECT, related_name="funding_sources")
    method = models.CharField(max_length=20, choices=[(method.value, method.value) for method in FundingMethod])
    name = models.CharField(max_length=200, blank=True)
    disabled_at = models.DateTimeField(null=True, blank=True, editable=False)
    # The rest is for bank accounts. Change it through `services.verification`.
    holder_type = models.CharField(max_length=20, default=HolderType.BUSINESS.value, editable=False)
    verification = models.CharField(max_length=20, default=Verification.PENDING.value, editable=False)
    # How it was verified, or why it failed. The company reads it.
    verification_note = models.CharField(max_length=300, blank=True, editable=False)
    # Where the operator keeps its own evidence.
    verification_reference = models.CharField(max_length=200, blank=True, editable=False)
    verified_at = models.DateTimeField(null=True, blank=True, editable=False)
    micro_deposits = models.ForeignKey(MicroDeposits, models.PROTECT, null=True, related_name="sources", editable=False)
    authorized_name = models.CharField(max_length=200, blank=True, editable=False)
    authorized_at = models.DateTimeField(null=True, blank=True, editable=False)
    authorization_reference = models.CharField(max_length=200, blank=True, editable=False)

    def __str__(self) -> str:
        if self.last4:
            return f"{self.name or 'Bank account'} ending {self.last4}"
        return f"{self.name} (card)" if self.name else f"Card added {self.created_at:%Y-%m-%d}"

    def set_authorization(self, authorization: Authorization) -> None:
        self.authorized_name = authorization.name
        self.authorized_at = authorization.accepted_at
        self.authorization_reference = authorization.reference

    def fail_verification(self, reason: str, *, actor: str) -> None:
        """Save this, with its audit entry, in the caller's transaction."""
        changed = audit.changes({"verification": self.verification}, {"verification": Verification.FAILED})
        self.verification = Verification.FAILED
        self.verification_note = reason
        self.verified_at = None
        self.save(update_fields=["verification", "verification_note", "verified_at"])
        about = {"subject": self.id, "company_id": self.company_id}
        audit.record(actor=actor, action="funding_source.verification_failed", reason=reason, **about, **changed)


class BlockedAccount(models.Model):
    """An account or card that this company may not pay or be charged on. See `store.blocks`."""

    company = models.ForeignKey(Company, on_delete=models.CASCADE, db_index=False)
    fingerprint = models.CharField(max_length=24, editable=False)
    last4 = models.CharField("account ends in", max_length=4, blank=True, editable=False)
    reason = models.CharField(max_length=300)
    blocked_at = models.DateTimeField(default=clock.now, editable=False)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["company", "fingerprint"], name="one_block_per_account")]

    def __str__(self) -> str:
        return f"Account ending {self.last4}" if self.last4 else "Card"


class PendingEvent(models.Model):
    """An event that was stored in the transaction of its change. Publishing it deletes it."""

    id = models.CharField(primary_key=True, max_length=40, default=partial(new_id, "evt"), editable=False)
    company = models.ForeignKey(Company, on_delete=models.CASCADE)
    type = models.CharField(max_length=40)
    data = models.JSONField()

    def __str__(self) -> str:
        return self.type


class ColumnChoices(models.Model):
    """What a company has said that the columns are in its files with one set of headers."""

    class Kind(models.TextChoices):
        BILL_RUN = "BILL_RUN"
        VENDOR_LIST = "VENDOR_LIST"

    company = models.ForeignKey(Company, on_delete=models.CASCADE, db_index=False)
    kind = models.CharField(max_length=20, choices=Kind.choices)
    signature = models.CharField(max_length=64)
    # By header.
    fields = models.JSONField()

    class Meta:
        verbose_name_plural = "column choices"
        constraints = [models.UniqueConstraint(fields=["company", "kind", "signature"], name="one_choice_per_layout")]

    def __str__(self) -> str:
        return ", ".join(f"{header}:{field}" for header, field in self.fields.items())


class PaymentTally(models.Model):
    """What one payment adds to the hourly totals. Only `store.tallies` writes these two."""

    payment_id = models.CharField(primary_key=True, max_length=40)
    company_id = models.CharField(max_length=40)
    version = models.PositiveIntegerField()
    # Both are empty while it is not finished.
    status = models.CharField(max_length=20, blank=True)
    finished_at = models.DateTimeField(null=True)
    counts = models.JSONField()

    class Meta:
        verbose_name_plural = "payment tallies"
        indexes = [
            models.Index(fields=["status", "finished_at", "payment_id"]),
            models.Index(fields=["company_id", "status", "finished_at", "payment_id"]),
        ]

    def __str__(self) -> str:
        return self.payment_id


class HourlyTotal(models.Model):
    """The sum of all payments' tallies. Unlike a metric's count, it is exact."""

    hour = models.DateTimeField()
    name = models.CharField(max_length=40)
    kind = models.CharField(max_length=40, blank=True)
    code = models.CharField(max_length=100, blank=True)
    count = models.BigIntegerField(default=0)
    cents = models.BigIntegerField(default=0)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["hour", "name", "kind", "code"], name="one_total_per_hour")]

    def __str__(self) -> str:
        return f"{self.name} {self.kind} {self.code}"


class ImportedVendor(models.Model):
    """A vendor's name in imported payments, which have no vendor record. Search reads it."""

    name = models.CharField(primary_key=True, max_length=200)

    def __str__(self) -> str:
        return self.name
