"""Sending the forms of a page, and going on from the one on which a change is reviewed."""

import re

from tests.support.forms import Page


def sealed_draft(review):
    found = re.search(r'name="draft" value="([^"]+)"', review.text)
    assert found, review.text
    return found[1]


def save_review(client, review, **fields):
    """Press Save on the page that `review` holds."""
    return client.submit("/changes", {"draft": sealed_draft(review), **fields})


def fields_of(page, action):
    """What a browser would send from the form that posts to `action`."""
    forms = Page(None, response=page).forms
    return next(form["values"] for form in forms if form.get("action", "").partition("#")[0] == action)


def send_form(client, page, action, changes=None, **more):
    return client.post(action, data=fields_of(page, action) | (changes or {}) | more)
