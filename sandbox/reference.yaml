tags:
  sandbox:
    about: Steering the simulated providers, the clock and the mailbox. These calls do not exist in live mode.
    operations:
      POST /sandbox/v1/clock: {id: advanceClock, subCodes: [CLOCK_FIXED]}
      GET /sandbox/v1/timing: {id: getTiming}
      PUT /sandbox/v1/timing: {id: setTiming}
      PUT /sandbox/v1/faults/{name}:
        id: setProviderFault
        parameters:
          name: "`bank`, `backup_bank`, `card` or `quickbooks`."
      GET /sandbox/v1/balances: {id: listProviderBalances}
      GET /sandbox/v1/transfers:
        id: listProviderTransfers
        parameters: &only_company
          companyId: Only this company's.
      POST /sandbox/v1/transfers/{id}/return: {id: simulateReturn, subCodes: [NOT_RETURNABLE]}
      POST /sandbox/v1/transfers/{id}/stop: {id: simulateCheckStop, subCodes: [NOT_STOPPABLE]}
      POST /sandbox/v1/transfers/{id}/dispute: {id: simulateDispute, subCodes: [NOT_DISPUTABLE]}
      POST /sandbox/v1/transfers/{id}/dispute/close:
        {id: simulateDisputeOutcome, subCodes: [NOT_DISPUTED, DISPUTE_CLOSED]}
      GET /sandbox/v1/emails: {id: listEmails, parameters: *only_company}
      GET /sandbox/v1/emails/{id}/html: {id: getEmailHtml}
      GET /sandbox/v1/quickbooks/transactions:
        id: listBookedTransactions
        subCodes: [NOT_FOUND]
        parameters: &books
          companyId: The company whose books these are.
      DELETE /sandbox/v1/quickbooks/transactions/{id}:
        {id: deleteBookedTransaction, subCodes: [QUICKBOOKS_REFUSED], parameters: *books}
      POST /sandbox/v1/quickbooks/vendors:
        {id: seedQuickbooksVendor, subCodes: [NOT_FOUND, QUICKBOOKS_REFUSED], parameters: *books}
      POST /sandbox/v1/quickbooks/bills:
        {id: seedQuickbooksBills, subCodes: [NOT_FOUND, QUICKBOOKS_REFUSED], parameters: *books}
      PATCH /sandbox/v1/quickbooks/settings: {id: updateQuickbooksSimulator, subCodes: [NOT_FOUND], parameters: *books}
      POST /sandbox/v1/quickbooks/revoke: {id: simulateQuickbooksRevocation, subCodes: [NOT_FOUND], parameters: *books}

subCodes:
  CLOCK_FIXED:
    status: 409
    meaning: The clock moves only under `billpay up`.
  NOT_RETURNABLE:
    status: 409
    meaning: It is an RTP payment or a card charge, or was stopped or returned already.
  NOT_STOPPABLE:
    status: 409
    meaning: It is not a check, or was cashed, returned or stopped already.
  NOT_DISPUTABLE:
    status: 409
    meaning: Only a card charge that succeeded and was not refunded can be disputed.
  NOT_DISPUTED:
    status: 409
    meaning: The transfer has no dispute.
  DISPUTE_CLOSED:
    status: 409
    meaning: The dispute was already decided the other way.
  QUICKBOOKS_REFUSED:
    status: 409
    meaning: The simulated QuickBooks refused it, as the real one would.

enums:
  FaultMode:
    about: How a simulated provider fails.
    values:
      ok: It works.
      down: It refuses connections.
      hang: It never answers.
      lose_reply: It carries out each write and drops its answer.
      server_error: It answers each write with a 500.
      server_error_after_write: It does the same, having carried out the write.
  TimingMode:
    about: How long simulated transfers take.
    values:
      instant: Seconds.
      real: Banking days, with funds holds, by the sandbox's clock.

types:
  ClockMove:
    about: How far to move business time, for every process and for good.
    fields:
      advanceSeconds: Seconds to add. 0 only reads the clock.
    example: {advanceSeconds: 86400}
  ClockOut:
    about: The sandbox's business time.
    fields:
      now: The time after the move.
    example: {now: "2027-03-11T15:00:00Z"}
  TimingOut:
    about: How long simulated transfers take.
    fields:
      mode: It applies to transfers made from now on.
    example: {mode: real}
  TimingChoice:
    about: How long simulated transfers should take.
    like: TimingOut
    example: {mode: real}
  FaultChoice:
    about: How a simulated provider should fail, until it is told otherwise or restarts.
    like: FaultOut
    example: {mode: lose_reply, latencyMs: 300}
  FaultOut:
    name: ProviderFault
    about: How a simulated provider now fails.
    fields:
      name: The provider.
      mode: How it fails.
      latencyMs: How much later it answers each call.
    example: {name: bank, mode: lose_reply, latencyMs: 300}
  BalancesOut:
    name: ProviderBalances
    about: The simulated providers' balances, by their own records.
    fields:
      data: One for each provider.
    example: {data: [{provider: bank, balanceCents: 1000012500, availableCents: 1000000000}]}
  ProviderBalance:
    about: One simulated provider's balance.
    fields:
      provider: The provider.
      balanceCents: Its balance. At rest this equals the ledger's `CASH` there.
      availableCents: The part that is neither held nor pending.
  Movement:
    name: ProviderTransfer
    about: A transfer, charge or refund that a simulated provider accepted.
    fields:
      id: The provider's id for it.
      provider: The provider.
      paymentId: Its payment. Null for a micro-deposit.
      kind: What it is for.
      amountCents: Its amount. The debit that takes micro-deposits back is negative.
      routingNumber: The other side's routing number.
      accountNumber: The other side's account number.
      status: Where it stands at the provider.
      traceNumber: Its trace number.
      description: What the other side's statement says.
      code: Its return or decline code.
      dispute: Where a dispute of it stands.
    example:
      {id: ach_transfer_17, provider: bank, companyId: co_1a0f3c9d2e000b41c7a95e6d3,
       paymentId: pay_1a0f3d5c10000a7d3e6b94c21_0000, kind: DELIVERY, amountCents: 12500, routingNumber: "021000021",
       accountNumber: "123456789", status: SETTLED, createdAt: "2027-04-06T16:00:00Z", traceNumber: "101050000000018"}
  TransferReturn:
    about: A return for the simulated bank to make now.
    fields:
      code: The ACH return code.
    example: {code: R10}
  CheckStop:
    about: A stop for the simulated bank to put on a check.
    fields:
      reason: "`mail_delivery_failed`, `rejected_by_increase`, `not_authorized` or `valid_until_date_passed`."
    example: {reason: mail_delivery_failed}
  DisputeOutcome:
    about: The issuer's decision.
    fields:
      outcome: "`won` if the charge stands, or `lost`."
    example: {outcome: won}
  Received:
    name: Email
    about: A mail that the sandbox kept.
    fields:
      id: Its id in the mailbox.
      messageId: Its `Message-ID` header.
      to: Its recipient.
      subject: Its subject.
      text: Its plain text.
      attachments: The names of its attachments.
    example:
      {id: "7", messageId: <completed.5be1c07a93d4f268@billpay.example>, to: ap@acme.example, subject: Batch paid,
       text: The batch was paid., attachments: []}
  VendorSeed:
    about: A vendor to add to the simulated QuickBooks.
    fields:
      name: Its name.
      email: Its mail address.
    example: {name: Paper Co}
  SeededVendor:
    about: A vendor in the simulated QuickBooks.
    like: VendorSeed
    fields:
      id: Its id there.
    example: {id: "56", name: Paper Co}
  BillSeeds:
    about: Bills and credits to enter in the simulated QuickBooks.
    fields:
      bills: The bills and credits.
    example: {bills: [{vendorName: Paper Co, number: INV-1, amountCents: 15000}]}
  BillSeed:
    about: A bill or a vendor credit to enter.
    fields:
      vendorName: Its vendor, which is added if QuickBooks lacks it.
      number: Its number.
      amountCents: Its amount. A credit is negative.
      dueDate: When it is due.
      paid: Whether it is entered as paid already.
      payableAccount: The name of its accounts payable account, if not the usual one.
  SeededBill:
    about: A bill or a vendor credit in the simulated QuickBooks.
    like: BillSeed
    fields:
      id: Its id there.
      vendorId: Its vendor's id there.
    example: {id: "142", vendorId: "56", number: INV-1, amountCents: 15000}
  BookedTransaction:
    about: An entry that Billpay made in the simulated QuickBooks.
    fields:
      id: Its id there.
      amountCents: Its amount before any void.
      voided: Whether it was voided or deleted.
      type: "`BillPayment` or `Purchase`."
      payType: How QuickBooks says that it was paid.
      accountId: The account that it was paid from.
      vendorId: Its vendor's id there.
      date: Its date.
      reference: Its document number.
      linkedIds: The bills and credits that it pays.
    example:
      {id: "150", paymentId: pay_1a0f3d5c10000a7d3e6b94c21_0000, amountCents: 12500, voided: false, type: BillPayment,
       payType: Check, accountId: "35", vendorId: "56", date: "2027-04-07", reference: null, linkedIds: ["142", "143"]}
  CompanySettings:
    name: QuickBooksSimulator
    about: How a simulated QuickBooks company behaves.
    fields:
      closedThrough: The books are closed up to and including this date. Null if they are open.
      ignoresRequestId: Whether it carries out a repeated request again.
      subscriptionEnded: Whether it refuses as a company with no subscription does.
    example: {closedThrough: "2026-12-31", ignoresRequestId: false, subscriptionEnded: false}
  CompanySettingsChange:
    name: QuickBooksSimulatorChange
    about: Changes to how a simulated QuickBooks company behaves. What is left out stays.
    like: CompanySettings
    example: {closedThrough: "2026-12-31"}
