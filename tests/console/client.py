"""A member of staff, using the console's forms as a browser would send them."""

import html
import re

from django.contrib.auth.models import Group, User
from django.test import Client, TestCase

from company_forms.fields import SecretField, UploadField


def text_of(response):
    main = response.content.decode().partition('id="main"')[2] or response.content.decode()
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", main)).split())


def hidden_fields(response):
    found = re.findall(r'<input type="hidden" name="(\w+)" value="([^"]*)"', response.content.decode())
    return {name: html.unescape(value) for name, value in found}


def page_of(thing):
    return f"/admin/console/{'batches' if thing['id'].startswith('bat') else 'payments'}/{thing['id']}/"


class Staff(Client):
    @classmethod
    def in_group(cls, group, username):
        staff = cls()
        staff.user = User.objects.create_user(username, password="a long enough password", is_staff=True)
        staff.user.groups.set(Group.objects.filter(name=group))
        staff.force_login(staff.user, backend="django.contrib.auth.backends.ModelBackend")
        return staff

    def request(self, **request):
        # A test's own transaction never commits.
        with TestCase.captureOnCommitCallbacks(execute=True):
            return super().request(**request)

    def read(self, url, **query):
        response = self.get(url, query or None, follow=True)
        assert response.status_code == 200
        return text_of(response)

    def open_form(self, url):
        """What the form would send if it were confirmed as it stands."""
        return self.form_on(self.get(url))

    def form_on(self, response):
        assert response.status_code == 200, response
        shown = {
            field.name: field.value()
            for form in response.context["forms"]
            for field in form.visible_fields()
            if field.value() is not None and not isinstance(field.field, SecretField | UploadField)
        }
        return shown | hidden_fields(response) | {"reason": "Asked for by phone"}

    def send(self, url, form):
        return text_of(self.post(url, form, follow=True))

    def do(self, page, action, /, **values):
        url = f"{page}do/{action}/"
        return self.send(url, self.open_form(url) | values)


def explanation(staff, payment):
    return staff.get(page_of(payment)).context["page"].lead


def errors_of(staff, page, action, /, **typed):
    url = f"{page}do/{action}/"
    form = staff.post(url, staff.open_form(url) | typed).context["forms"][0]
    return {name: " ".join(messages) for name, messages in form.errors.items()}
