// What htmx does not do for us. Every page also works without scripts, but then does not update itself.
"use strict";

const SETTLE_MS = 1200; // longer than the slowest double click
const byId = (id) => document.getElementById(id);
const isPoll = (event) => event.detail.ctx?.sourceElement.id === "live";

// Buttons ignore clicks for a moment after one was pressed, and after an update has moved any of them.
// So neither a second click nor a late one can land on an action that the owner did not aim at.

const actions = () => [...document.querySelectorAll("main form[method=post]:not(#composer) button")];
const layout = () => actions().map((each) => `${each.form.action} ${each.getBoundingClientRect().top}`).join();
let settling = null;
let layoutBefore = "";

function holdButtons() {
  actions().forEach((button) => button.setAttribute("aria-disabled", "true"));
  clearTimeout(settling);
  settling = setTimeout(() => {
    settling = null;
    actions().forEach((button) => button.removeAttribute("aria-disabled"));
  }, SETTLE_MS);
}

document.addEventListener("submit", (event) => {
  if (!actions().some((button) => button.form === event.target)) return;
  if (settling === null) return holdButtons();
  event.preventDefault();
  event.stopPropagation();
}, { capture: true });

// The page says so when it cannot update, or when an action did not get through.

function report(event, problem) {
  if (isPoll(event)) {
    byId("offline").hidden = false;
    return;
  }
  const note = document.createElement("p");
  note.className = "failed";
  note.textContent = problem || byId("toast").dataset.unreachable;
  byId("toast").replaceChildren(note);
}

document.addEventListener("htmx:error", (event) => report(event));

document.addEventListener("htmx:after:request", (event) => {
  const { response, text } = event.detail.ctx;
  const page = new DOMParser().parseFromString(text, "text/html");
  if (response.status < 400 && page.getElementById("live")) {
    byId("offline").hidden = true;
    return;
  }
  event.preventDefault(); // keep what is on the page; a proxy's error page must not replace it
  if (response.status === 401) byId("offline").textContent = byId("offline").dataset.loggedOut;
  report(event, page.querySelector("main [role=alert]")?.textContent);
});

document.addEventListener("htmx:before:request", (event) => {
  if (isPoll(event) && document.hidden) event.preventDefault();
});
document.addEventListener("visibilitychange", () => byId("live")?.dispatchEvent(new Event("refresh")));
document.addEventListener("click", (event) => event.target.closest("#toast")?.replaceChildren());

// The conversation follows new messages, unless the owner has scrolled up to read.

const composer = byId("composer");
const isAtEnd = () => innerHeight + scrollY > document.documentElement.scrollHeight - 80;
const scrollToEnd = () => scrollTo(0, document.documentElement.scrollHeight);
let wasAtEnd = true;

document.addEventListener("htmx:before:swap", () => {
  layoutBefore = layout();
  wasAtEnd = isAtEnd();
});

document.addEventListener("htmx:after:swap", () => {
  if (composer && wasAtEnd) scrollToEnd();
  if (layout() !== layoutBefore) holdButtons();
});

if (composer) {
  const { text, files, message_id: id } = composer.elements;
  const chosen = () => [...files.files].map((file) => file.name).join(", ");
  const showChosen = () => { byId("chosen").textContent = chosen(); };
  let sending = "";
  let sendingFiles = "";

  files.addEventListener("change", showChosen);

  // The id stays while the words do, so that sending them again after a lost answer makes one message.
  composer.addEventListener("submit", (event) => {
    if (!text.value.trim() && !chosen()) {
      event.preventDefault();
      return event.stopImmediatePropagation();
    }
    if (text.value !== sending || chosen() !== sendingFiles) id.value = crypto.getRandomValues(new Uint32Array(4)).join("-");
    sending = text.value;
    sendingFiles = chosen();
    scrollToEnd();
  }, { capture: true });

  composer.addEventListener("htmx:before:swap", () => {
    if (text.value.startsWith(sending)) text.value = text.value.slice(sending.length);
    if (chosen() === sendingFiles) files.value = "";
    showChosen();
    sending = sendingFiles = "";
    byId("toast").replaceChildren();
  });

  // Enter also confirms a word in an input method, and on a touch screen it is the only way to break a line.
  text.addEventListener("keydown", (event) => {
    const isComposing = event.isComposing || event.keyCode === 229;
    if (event.key !== "Enter" || event.shiftKey || isComposing || matchMedia("(pointer: coarse)").matches) return;
    event.preventDefault();
    composer.requestSubmit();
  });

  // A picture has no height until it has loaded.
  document.addEventListener("load", (event) => event.target.matches?.("img") && wasAtEnd && scrollToEnd(), true);
  scrollToEnd();
}
