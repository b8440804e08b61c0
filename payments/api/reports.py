from typing import Annotated, Literal

from django.http import HttpResponse
from pydantic import Field
from rest_framework.request import Request

from companies.access import CompanyView
from core.api.inputs import Day, Id, Query
from core.api.paging import PageQuery
from core.api.schema import documented
from core.api.views import respond
from payments.queries import event_stream, statement_csv, statements
from payments.store.batches import get_batch


class EventQuery(PageQuery):
    batch_id: Id | None = None


class StatementQuery(Query):
    first_day: Annotated[Day, Field(alias="from")]
    last_day: Annotated[Day, Field(alias="to")]
    format: Literal["json", "csv"] | None = None


class Events(CompanyView):
    @documented("List events", {200: event_stream.EventList}, query=EventQuery)
    def get(self, request: Request, query: EventQuery) -> HttpResponse:
        """Oldest first. Each event appears once."""
        if query.batch_id:
            get_batch(self.company.id, query.batch_id)
        return respond(
            event_stream.read(self.company.id, batch_id=query.batch_id, limit=query.limit, cursor=query.cursor)
        )


class Statements(CompanyView):
    @documented("Read a statement", {200: statements.Statement}, query=StatementQuery, answers_text="text/csv")
    def get(self, request: Request, query: StatementQuery) -> HttpResponse:
        """Both days are included, in the company's time zone. For CSV send `Accept: text/csv` or `format=csv`."""
        statement = statements.build(self.company, query.first_day, query.last_day)
        accepted = "csv" if "text/csv" in request.headers.get("Accept", "") else "json"
        if (query.format or accepted) == "json":
            return respond(statement)
        response = respond(statement_csv.as_csv(statement, self.company), content_type="text/csv; charset=utf-8")
        response["Content-Disposition"] = f'attachment; filename="statement-{query.first_day}-{query.last_day}.csv"'
        return response
