"""Puts the console in the place of the stock admin site."""

from django.contrib import admin
from django.contrib.auth.models import Group, User

from bookkeeping.models import Connection
from companies.models import ApiKey, Company, CompanyFlag, Membership
from console.pages import (
    audit_trail,
    bank_accounts,
    bank_files,
    cases,
    channels,
    companies,
    flags,
    funding_sources,
    people,
    quickbooks,
    recurring,
    return_files,
    runtime_settings,
    staff,
    sweeps,
    vendors,
    webhooks,
)
from console.site import site
from core.models import AuditEntry, Case, RuntimeSettings
from lifecycle.models import RecurringTemplate, SweepRun
from notifications.models import WebhookEndpoint
from payments.models import BlockedAccount, FundingSource, Vendor
from rails.models import AchFile, Channel, ReceivedFile

admin.site = site

site.register(Case, cases.Cases)
site.register(Company, companies.Companies)
site.register(ApiKey, companies.Keys)
site.register(Membership, people.People)
site.register(Vendor, vendors.Vendors)
site.register(FundingSource, funding_sources.FundingSources)
site.register(BlockedAccount, bank_accounts.BlockedAccounts)
site.register(RecurringTemplate, recurring.Templates)
site.register(WebhookEndpoint, webhooks.Endpoints)
site.register(Connection, quickbooks.Connections)
site.register(Channel, channels.Channels)
site.register(AchFile, bank_files.OutgoingFiles)
site.register(ReceivedFile, return_files.ReturnFiles)
site.register(SweepRun, sweeps.SweepRuns)
site.register(RuntimeSettings, runtime_settings.Settings)
site.register(CompanyFlag, flags.Flags)
site.register(AuditEntry, audit_trail.AuditTrail)
site.register(User, staff.Users)
site.register(Group, staff.Groups)
