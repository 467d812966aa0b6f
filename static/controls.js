// Small comforts for forms and tables. Every page works without them.
//
//   data-confirm="Remove it?"  on a form or its button: ask first
//   data-busy="Reading…"       on a form or its button: show progress, and send only once
//   data-submit-on-change      on a form: send it when one of its lists or boxes is changed by pointer
//   data-copy                  on a button: copy the code block that it is in
//   data-select, data-select-all, data-selected-count: see ui.table() in macros.html

function on(type, selector, handle) {
  document.addEventListener(type, (event) => {
    const element = event.target.closest(selector);
    if (element) handle(element, event);
  });
}

on("submit", "form", (form, event) => {
  const button = event.submitter;
  const { confirm: question, busy } = { ...form.dataset, ...button?.dataset };
  if (form.ariaBusy || (question && !confirm(question))) return event.preventDefault();
  if (!busy || !button) return;
  const label = [...button.childNodes];
  form.ariaBusy = "true";
  button.classList.add("busy");
  button.textContent = busy;
  // The back button brings the page back just as it was left.
  addEventListener("pageshow", () => {
    form.ariaBusy = null;
    button.classList.remove("busy");
    button.replaceChildren(...label);
  }, { once: true });
});

// A long form comes back at its top, where its first mistake may be out of sight.
document.querySelector(".is-invalid")?.focus();

// Each arrow key changes a list, so sending then would load a page, and lose the focus, at every option on the way.
let byKeyboard = false;

on("pointerdown", "*", () => (byKeyboard = false));
on("keydown", "*", () => (byKeyboard = true));
on("change", "[data-submit-on-change] :is(select, [type=checkbox])", (input) => byKeyboard || input.form.requestSubmit());

// A browser gives a manual popover no Escape key, and does not hand the focus back when it closes.
for (const sheet of document.querySelectorAll("[popover=manual]")) {
  const opener = document.querySelector(`[popovertarget="${sheet.id}"]`);
  sheet.addEventListener("keydown", (event) => event.key === "Escape" && sheet.hidePopover());
  sheet.addEventListener("toggle", (event) => event.newState === "closed" && opener.focus());
}

on("click", "[data-copy]", async (button) => {
  const code = button.closest(".code-block").querySelector("code");
  try {
    await navigator.clipboard.writeText(code.textContent);
    button.textContent = "Copied";
  } catch {
    getSelection().selectAllChildren(code); // Browsers offer the clipboard to HTTPS and localhost only.
    button.textContent = "Selected";
  }
  setTimeout(() => (button.textContent = "Copy"), 1500);
});

let lastClicked;

on("click", "[data-select], [data-select-all]", (box, event) => {
  const table = box.closest("table");
  const all = table.querySelector("[data-select-all]");
  const boxes = [...table.querySelectorAll("[data-select]")];
  const [from, to] = [boxes.indexOf(lastClicked), boxes.indexOf(box)].sort((a, b) => a - b);
  const range = event.shiftKey && from >= 0 ? boxes.slice(from, to + 1) : [];
  for (const each of box === all ? boxes : range) each.checked = box.checked;
  lastClicked = box;

  const count = boxes.filter((each) => each.checked).length;
  all.checked = count === boxes.length;
  all.indeterminate = count > 0 && !all.checked;
  const counter = box.form?.querySelector("[data-selected-count]");
  if (counter) counter.textContent = `${count.toLocaleString("en")} selected`;
});
