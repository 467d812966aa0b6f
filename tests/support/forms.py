"""A page whose buttons can be pressed: each sends its form's fields as a browser without scripts would."""

from html.parser import HTMLParser

from tests.support.console import text_of


class Page(HTMLParser):
    def __init__(self, client, path=None, response=None):
        super().__init__()
        self.client, self.response = client, response or client.get(path)
        self.text = text_of(self.response)
        self.forms, self._buttons, self._open = [], [], None
        self.feed(self.response.text)

    def handle_starttag(self, tag, pairs):
        given = dict(pairs)
        if tag == "form":
            self.forms.append(given | {"values": {}})
        elif tag in ("button", "textarea", "select"):
            self._open = given | {"tag": tag, "text": "", "options": [], "within": self.forms[-1:]}
        elif tag == "option" and self._open:
            self._open["options"].insert(
                0 if "selected" in given else len(self._open["options"]), given["value"]
            )
        elif tag == "input" and "name" in given and given.get("type") != "file":
            unticked = given.get("type") in ("checkbox", "radio") and "checked" not in given
            self._add(given["name"], [] if unticked else [given.get("value", "")])

    def handle_data(self, data):
        if self._open:
            self._open["text"] += data

    def handle_endtag(self, tag):
        if self._open and tag == self._open["tag"]:
            element, self._open = self._open, None
            if tag == "button":
                self._buttons.append(element)
            else:
                typed = [element["text"].removeprefix("\r\n").replace("\r\n", "\n").replace("\n", "\r\n")]
                self._add(element["name"], typed if tag == "textarea" else element["options"][:1])

    def _add(self, name, values):
        self.forms[-1]["values"].setdefault(name, []).extend(values)

    def _button(self, label):
        button = next((each for each in self._buttons if each["text"].strip() == label), None)
        assert button, f"No button {label} in: {self.text}"
        named = [form for form in self.forms if "form" in button and form.get("id") == button["form"]]
        return button, (named or button["within"])[0]

    def values(self, label):
        """What the button with this label would send."""
        button, form = self._button(label)
        return form["values"] | ({button["name"]: [button["value"]]} if "name" in button else {})

    def press(self, label, /, **typed):
        """The page that follows."""
        button, form = self._button(label)
        url = button.get("formaction") or form.get("action") or self.response.request.full_path
        response = self.client.post(url, data=self.values(label) | typed, follow_redirects=True)
        return Page(self.client, response=response)
