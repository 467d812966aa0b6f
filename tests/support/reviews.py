"""Sending the forms of a page, and going on from the one on which a change is reviewed."""

import re
from html.parser import HTMLParser


def sealed_draft(review):
    found = re.search(r'name="draft" value="([^"]+)"', review.text)
    assert found, review.text
    return found[1]


def save_review(client, review, **fields):
    """Press Save on the page that `review` holds."""
    return client.submit("/changes", {"draft": sealed_draft(review), **fields})


class _Fields(HTMLParser):
    def __init__(self):
        super().__init__()
        self.forms, self.open = [], None

    def handle_starttag(self, tag, attributes):
        given = dict(attributes)
        if tag == "form":
            self.forms.append((given.get("action", ""), {}))
        elif tag in ("select", "textarea"):
            self.open = tag, self.forms[-1][1].setdefault(given["name"], [])
        elif tag == "option" and "selected" in given:
            self.open[1].append(given["value"])
        elif (
            tag == "input"
            and "name" in given
            and ("checked" in given or given["type"] not in ("checkbox", "radio"))
        ):
            self.forms[-1][1].setdefault(given["name"], []).append(given.get("value", ""))

    def handle_data(self, text):
        if self.open and self.open[0] == "textarea":
            self.open[1].append(text.removeprefix("\r\n").replace("\n", "\r\n"))

    def handle_endtag(self, tag):
        if tag in ("select", "textarea"):
            self.open = None


def fields_of(page, action):
    """What a browser would send from the form that posts to `action`."""
    parser = _Fields()
    parser.feed(page.text)
    return next(fields for target, fields in parser.forms if target.partition("#")[0] == action)


def send_form(client, page, action, changes=None, **more):
    return client.post(action, data=fields_of(page, action) | (changes or {}) | more)
