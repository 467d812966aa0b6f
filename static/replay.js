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
      document.getElementById("replay").replaceWith(page.getElementById("replay"));
      document.querySelector("#figures > :last-child").replaceWith(page.querySelector("#figures > :last-child"));
    }
  } finally {
    Object.assign(button, { disabled: false, textContent: label });
  }
}
