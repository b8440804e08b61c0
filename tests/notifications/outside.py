"""The mail server and the webhook receivers, without sockets. A crash simulation can sit at either edge."""

import json
from collections import defaultdict
from contextlib import contextmanager
from typing import NamedTuple
from unittest import mock

from django.core import mail
from django.core.mail.backends.locmem import EmailBackend

from notifications.webhooks import transport

COMPANY = "ap@acme.example"


def mail_to(address):
    """Every copy that was handed to the mail server, repeats included."""
    return [message for message in mail.outbox if address in message.to]


def subjects(address=COMPANY):
    return [message.subject for message in mail_to(address)]


def html_of(message):
    return message.alternatives[0].content


class MailServer:
    """`around(message, proceed)` wraps each send. Raising after `proceed()` loses only the answer."""

    def __init__(self):
        self.around = lambda message, proceed: proceed()

    @contextmanager
    def installed(self):
        accept = EmailBackend.send_messages

        def send(backend, messages):
            for message in messages:
                self.around(message, lambda message=message: accept(backend, [message]))
            return len(messages)

        with mock.patch.object(EmailBackend, "send_messages", send):
            yield self


class Hook(NamedTuple):
    url: str
    headers: dict
    body: bytes

    @property
    def event(self):
        return json.loads(self.body)


class Receivers:
    """`around(hook, proceed)` returns a status or raises `transport.Unreachable`. `proceed()` gives 200."""

    def __init__(self):
        self.taken = defaultdict(list)
        self.tried = []
        self.around = lambda hook, proceed: proceed()

    def events(self, url):
        return [hook.event for hook in self.taken[url]]

    @contextmanager
    def installed(self):
        with mock.patch.object(transport, "connection", self._connection):
            yield self

    @contextmanager
    def _connection(self, url):
        def post(headers, body):
            hook = Hook(url, dict(headers), body)
            self.tried.append(hook)
            return self.around(hook, lambda: self.taken[url].append(hook) or 200)

        yield post
