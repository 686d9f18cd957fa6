// Follows idempotency/client.js in one module, and uses its send() and isPending().

const { order, token, path } = document.querySelector("main").dataset;
const standing = document.getElementById("standing");
const CHOICE = `pay:${order}`;
const ENDED = ["paid", "partially_refunded", "refunded", "authorized", "canceled"];
// These need no words of their own: the order's standing, read again, says it all.
const TOLD_BY_STANDING = ["order_already_paid", "order_not_payable"];

let checkout = null; // The AbortController of the one that is under way.
let locked = false;
let timer, polls = 0, latestPoll = 0;

const shown = () => standing.firstElementChild.dataset;

function say(id, provider) {
  const words = id ? document.querySelector(`#words #${id}`).textContent : "";
  document.getElementById("notice").textContent = words.replace("{provider}", provider);
}

function lock(yes) {
  locked = yes;
  for (const button of standing.querySelectorAll("button")) button.disabled = yes;
}

// Kept for this tab alone, so that a reload takes the same request up again under the same key.
function remember(choice) {
  try {
    if (choice) sessionStorage.setItem(CHOICE, JSON.stringify(choice));
    else sessionStorage.removeItem(CHOICE);
  } catch {
    // Storage is blocked. After a reload the customer chooses again, and gets the same link.
  }
}

function remembered() {
  try {
    return JSON.parse(sessionStorage.getItem(CHOICE));
  } catch {
    return null;
  }
}

function stop() {
  checkout?.abort();
  checkout = null;
  remember(null);
  lock(false);
  say(null);
}

async function pay(choice) {
  stop();
  const mine = (checkout = new AbortController());
  remember(choice);
  lock(true);
  say("opening", choice.title);
  let answer = {};
  try {
    const response = await send("/api/checkout", {
      body: choice.body,
      headers: { Authorization: `Bearer ${token}` },
      signal: mine.signal,
      onRetry: ({ reason }) => whileRetrying(reason, choice.title),
    });
    answer = await response.json();
  } catch {
    // Stopped, given up, or answered by something that is not the service.
  }
  if (checkout !== mine) return;
  remember(null);
  const url = answer.order?.status === "open" && answer.attempt?.url;
  if (url) {
    checkout = null;
    location.assign(url);
    // On a bad connection the provider's page may never come, and this one stays.
    setTimeout(() => checkout || stop(), 15000);
    return;
  }
  await poll();
  if (checkout !== mine) return;
  stop();
  if (!standing.querySelector("button") || TOLD_BY_STANDING.includes(answer.code)) return;
  const known = ["provider_refused", "checkout_superseded", "invalid_request"];
  say(known.includes(answer.code) ? answer.code : "failed", choice.title);
}

function whileRetrying(reason, provider) {
  if (reason === "in_progress") return poll();
  say({ offline: "offline", unavailable: "unavailable" }[reason] ?? "slow", provider);
  // One provider's outage must not keep the customer from the others.
  lock(reason !== "unavailable");
}

function show(html) {
  const next = new DOMParser().parseFromString(html, "text/html").querySelector("[data-state]");
  if (!next || next.dataset.version === shown().version) return;
  const waited = ["processing", "confirming"].includes(shown().state);
  const email = document.getElementById("email")?.value ?? "";
  standing.replaceChildren(next);
  document.getElementById("email")?.setAttribute("value", email);
  // A checkout left to retry would open a second way to pay once the first one's hold had lapsed.
  if (standing.querySelector("button")) lock(locked);
  else stop();
  const succeeded = ["paid", "authorized"].includes(shown().state);
  if (waited && succeeded) document.getElementById("shop")?.click();
}

async function poll() {
  const mine = ++latestPoll;
  const patience = new AbortController();
  clearTimeout(timer);
  setTimeout(() => patience.abort(), 30000);
  try {
    const url = `${path}/status?lang=${document.documentElement.lang}`;
    const response = await fetch(url, { signal: patience.signal });
    const html = await response.text();
    if (response.ok && mine === latestPoll) show(html);
  } catch {
    // What is shown stays until the next try.
  }
  if (mine === latestPoll) pollLater();
}

function pollLater() {
  clearTimeout(timer);
  if (ENDED.includes(shown().state)) return;
  const waiting = ["processing", "confirming"].includes(shown().state);
  const seconds = Math.min(2 * 1.3 ** polls++, waiting ? 5 : 30);
  timer = setTimeout(() => document.hidden || poll(), seconds * 1000);
}

function wake() {
  polls = 0;
  if (!document.hidden && !ENDED.includes(shown().state)) poll();
}

standing.addEventListener("click", (event) => {
  const button = event.target.closest("button");
  if (!button) return;
  event.preventDefault();
  if (locked || button.form?.reportValidity() === false) return;
  const body = { order, provider: button.value };
  if (button.form) body.customer = { email: button.form.email.value };
  pay({ body, title: button.dataset.title });
});

addEventListener("online", wake);
document.addEventListener("visibilitychange", wake);
// Back from the provider's page, a browser may show this one exactly as it was left.
addEventListener("pageshow", (event) => {
  if (!event.persisted) return;
  stop();
  wake();
});

const choice = remembered();
const payable = standing.querySelector("button");
if (choice && payable && isPending("/api/checkout", { body: choice.body })) pay(choice);
else remember(null);
// Some browsers bring a page back from their cache in spite of no-store.
const revisited = performance.getEntriesByType("navigation")[0]?.type === "back_forward";
if (revisited || shown().state === "started") wake();
else pollLater();
