// The server ignores a second submit, but the browser would show that answer instead of the first.
// After "Create an API key", the first is the only one with the key in it.
document.addEventListener("submit", (event) => {
  const form = event.target;
  if (!form.hasAttribute("data-once")) return;
  if (Date.now() - Number(form.dataset.once) < 3000) event.preventDefault();
  else form.dataset.once = Date.now();
});
