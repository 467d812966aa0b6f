// Keeps part of a page up to date.
//
//   <div data-live="URL" data-every="5">    fetches URL every five seconds
//   <div data-live="URL" data-form="ID">    sends that form to URL, by the form's method, whenever it changes
//
// The answer replaces the element's content. If it holds an element with the same id, only that one's content
// is used, so URL may be a whole page, and "" is this one. A bubbling "live" event follows each change.

const TYPING_PAUSE = 200;

function send(element, form, signal) {
  const url = new URL(element.dataset.live, location);
  const headers = { "X-Fragment": form ? "change" : "timer" };
  const fields = form && new URLSearchParams([...new FormData(form)].filter(([, value]) => !(value instanceof File)));
  if (form?.getAttribute("method") === "post") return fetch(url, { method: "POST", body: fields, headers, signal });
  if (form) url.search = fields;
  return fetch(url, { headers, signal });
}

function contentFor(element, html) {
  const template = document.createElement("template");
  template.innerHTML = html;
  return (template.content.getElementById(element.id) ?? template).innerHTML;
}

function isInUse(element) {
  const focused = element !== document.activeElement && element.contains(document.activeElement);
  const selection = getSelection();
  const selecting = !selection.isCollapsed && element.contains(selection.anchorNode);
  return focused || selecting || element.querySelector("[data-select]:checked, details[open]");
}

function keepUpToDate(element) {
  let shown = element.innerHTML;
  let inFlight, pause;

  async function refresh(form) {
    inFlight?.abort(); // A slow answer must not overwrite a newer one.
    const { signal } = (inFlight = new AbortController());
    try {
      const response = await send(element, form, signal);
      if (!response.headers.get("Content-Type").startsWith("text/html")) throw new Error(response.statusText);
      const content = contentFor(element, await response.text());
      element.classList.remove("out-of-date");
      if (content === shown || (!form && isInUse(element))) return;
      element.innerHTML = shown = content;
      element.dispatchEvent(new Event("live", { bubbles: true }));
    } catch {
      if (!signal.aborted) element.classList.add("out-of-date");
    }
  }

  const form = document.getElementById(element.dataset.form);
  form?.addEventListener("input", () => {
    clearTimeout(pause);
    pause = setTimeout(() => refresh(form), TYPING_PAUSE);
  });
  if (element.dataset.every) {
    const tick = () => document.hidden || refresh();
    setInterval(tick, element.dataset.every * 1000);
    document.addEventListener("visibilitychange", tick);
  }
}

document.querySelectorAll("[data-live]").forEach(keepUpToDate);
