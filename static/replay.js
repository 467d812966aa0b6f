// A long log is replayed once the review is on the screen. If that fails, the button is still there to press.

const button = document.getElementById("start-replay");
if (button) {
  const label = button.textContent;
  const body = new URLSearchParams(new FormData(button.form, button));
  Object.assign(button, { disabled: true, textContent: "Replaying…" });
  try {
    const response = await fetch(button.form.action, { method: "POST", body, headers: { "X-Fragment": "change" } });
    const page = new DOMParser().parseFromString(await response.text(), "text/html");
    if (response.ok) {
      const [figures, replayed] = [document, page].map((each) => each.getElementById("figures"));
      document.getElementById("replay").replaceWith(page.getElementById("replay") ?? "");
      figures.lastElementChild.replaceWith(replayed.lastElementChild);
      figures.hidden &&= replayed.hidden;
    }
  } finally {
    Object.assign(button, { disabled: false, textContent: label });
  }
}
