"""The words in a header by which a bill run's column that is not read is judged."""

import re


def _words(pattern: str) -> re.Pattern[str]:
    return re.compile(rf"\b(?:{pattern})\b")


# These name something other than the bill, whatever other words they have.
HARMLESS = _words(
    r"(?:tax|vendor|supplier|party|account|expense|item|line|cost|1099|entity|po|project|address) (?:type|status code)"
    r"|terms?|(?:tax|vat) (?:id|code|name|number|rate|percentage|exempt)|cost (?:cent(?:er|re)|code)|credit limit"
    r"|(?:approved|created|entered|modified|updated|requested|posted) by|approver|days(?! [0-9])|1099|bill to|ship to"
    r"|(?:po|purchase order|order)(?: number| ref| reference| id)?$|is inclusive tax|item type"
    r"|paid from|approval (?:notes?|comments?)"
)
# Numbers, codes and yes or no are ordinary under these.
DESCRIPTIVE = _words(
    r"id|code|number|name|account|acct|gl|g l|dept|department|division|class|category|location|site|branch|entity"
    r"|company|subsidiary|project|job|phase|fund|program|grant|center|centre|group|region|segment|dimension|tracking"
    r"|tags?|year|month|week|period|quarter|fy|age|aging|ageing|zip|postal|phone|telephone|fax|address|city|country"
    r"|email|contact|line|row|index|unnamed|item|sku|hours|units?|uom|weight|batch|priority|version|description"
    r"|memo|notes?|comments?|sent|billable|taxable|attachments?|printed|recurring|customer|owner|buyer|user|store"
    r"|property|office|team|reference|ref|assignment|split|past due|overdue|date|url|link|ein|tin|remarks?|matter"
)
# Even figures with two decimals are ordinary under these.
MEASURE = _words(
    r"id|code|number|(?<!on )account|acct|gl|g l|hours|units?|weight|version|period|ref|reference|item|sku"
)
# A department can be called CAD.
ORGANISATION = _words(r"dept|department|division|class|team|project|region|location")
DAYS_LATE = _words(r"days|past due|over ?due|due in")
# These say nothing of what a "Type Code" is the type of.
GENERIC = _words(r"id|code|number|name|description")
MONEY = _words(
    r"amount|amt|balance|bal|total|paid|payments?|owed|owing|outstanding|remaining|unpaid|gross|net|value|debit|credits?"
)
# An open balance has these taken off already.
SETTLED_PART = _words(r"paid|payments|applied|taken|credited|credits|debit note|credit note|prepaid|written off")
# Whether these come off is the payer's decision.
REDUCTION = _words(r"discounts?|disc|withh\w*|wht|tds|retain\w*|retention|holdback|disputed|deduct\w*|rebate|hold")
# A total or a balance includes these.
INCLUDED_PART = _words(r"tax|taxes|vat|gst|hst|freight|shipping|handling|sub ?total|untaxed|rate|price|cost|purchases")
AGEING = re.compile(
    r"^(?:[0-9]+ (?:to )?[0-9]+|(?:over|above) [0-9]+|[0-9]+ (?:and )?(?:over|above|plus)|[0-9]+|current"
    r"|not (?:yet )?due|older|future)(?: days?| months?)?(?: past due| overdue)?$"
)
EXCHANGE_RATE = _words(r"(?:exchange|currency|fx|conversion) (?:rate|factor)")
STATE = _words(
    r"status|stage|holds?|held|block\w*|void\w*|cancel\w*|revers\w*|disput\w*|approv\w*|reject\w*|delet\w*|paid|active"
    r"|inactive|closed|cleared|clearing|settled|stop|flag"
)
DOCUMENT_TYPE = _words(r"type|kind|dr cr|d c|debit|credit|sign|posting key|return")
# A date or number under one of these shows that a bill was paid.
PAYMENT_MADE = _words(
    r"paid|cleared|clearing|closed|settled|reconciled|remitted|disbursed|date of payment"
    r"|(?:check|cheque|chk|payment|pmt|remittance|settlement|confirmation|trace|eft|wire) (?:number|date|id|ref)"
    r"|^(?:payment )?confirmation(?: code)?$|^(?:date (?:sent|processed)|(?:sent|processed) (?:date|on))$"
)
WITHDRAWN = _words(r"hold|void\w*|cancel\w*|revers\w*|delet\w*|reject\w*")
EARLIER = _words(r"last|prev\w*|prior|due")
BILL_NUMBER = _words(r"inv\w*|bill")
ANY_NUMBER = _words(r"doc|document|voucher|ref\w*|transaction|trans|txn")
OTHER_PAYEE = re.compile(
    r"^(?:alternate |alternative )?(?:payee|(?:pay|remit) to)(?: vendor| supplier)?(?: name| number)?$"
)
LINE_DETAIL = _words(r"line|item|sku|product|account|gl|description|distribution")
WHEN_TO_PAY = _words(r"pay(?! by)|sched\w*|planned|release|execution|value date|disburs\w*")
