"""Uploading a company's bill run or vendor list."""

from company_forms.bill_runs import BillRunForm
from company_forms.vendor_lists import VendorListForm
from console.kit.actions import Call, Done, Role, action
from console.kit.links import batch_url, list_url
from payments.models import Vendor


@action(
    "Upload a bill run",
    "Makes one payment for each vendor, with credits netted. Nothing is paid until you confirm the preview.",
    form=BillRunForm,
    tone="primary",
)
def upload_bill_run(call: Call) -> Done:
    return Done("The bill run is accepted.", batch_url(call.once(call.target.id, call.form.save)))


@action(
    "Import vendors",
    "Adds and updates the file's vendors, all or none. Nothing is stored until you confirm the preview.",
    form=VendorListForm,
    role=Role.ADMINISTRATOR,
)
def import_vendors(call: Call) -> Done:
    return Done(call.form.save(), list_url(Vendor, company=call.target.id))
