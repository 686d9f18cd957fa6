// The server ignores a second submit, but the browser would show that answer instead of the first.
// After "Create an API key", the first is the only one with the key in it.
document.addEventListener("submit", (event) => {
  const form = event.target;
  if (!form.hasAttribute("data-once")) return;
  if (Date.now() - Number(form.dataset.once) < 3000) event.preventDefault();
  else form.dataset.once = Date.now();
});

document.addEventListener("DOMContentLoaded", () => {
  // An icon is a word in a special font, which a screen reader would read out.
  for (const icon of document.querySelectorAll(".material-symbols-outlined")) icon.ariaHidden = "true";
  // Filters that are not in use would fill a phone's whole first screen.
  if (!matchMedia("(max-width: 767px)").matches) return;
  for (const filters of document.querySelectorAll("details[data-unused]")) filters.open = false;
});

// Unfold takes every file field for its own widget, and its listener fails on a plain one.
document.addEventListener("change", (event) => {
  if (event.target.matches(".po [type=file]")) event.stopPropagation();
}, true);
