document.getElementById("copy").addEventListener("click", async (event) => {
  const words = event.currentTarget.dataset;
  const link = document.getElementById("pay-url");
  const result = document.getElementById("copy-result");
  try {
    await navigator.clipboard.writeText(link.value);
    result.textContent = words.copied;
  } catch {
    // A page that is not served over HTTPS has no clipboard.
    link.focus();
    link.select();
    result.textContent = words.selected;
  }
});
