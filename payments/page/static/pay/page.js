// Follows idempotency/client.js in one module, and uses its send() and isPending().

const { order, token, path } = document.querySelector("main").dataset;
const standing = document.getElementById("standing");
const CHOICE = `pay:${order}`;
const WAITING = ["processing", "confirming", "unconfirmed", "closing"];
// After this long without a link, the page says who is holding it up, and frees the buttons.
const PATIENCE_MS = 3000;
// These need no words of their own: the order's standing, read again, says it all.
const TOLD_BY_STANDING = ["order_already_paid", "order_not_payable"];
const EXPLAINED = ["provider_refused", "checkout_superseded", "too_many_attempts", "invalid_request"];

let checkout = null; // The AbortController of the one that is under way.
let locked = false;
let said = {};
let timer, polls = 0, latestPoll = 0;
let drawn = standing.firstElementChild.outerHTML;

const shown = () => standing.firstElementChild.dataset;

function say(id, provider) {
  said = { id, provider };
  const words = id ? document.querySelector(`#words #${id}`).textContent : "";
  document.getElementById("notice").textContent = words
    .replace("{provider}", provider)
    .replace("{other}", shown().linkAt);
}

// Not `disabled`, which would take the keyboard's focus away from the button.
function lock(yes) {
  locked = yes;
  for (const button of standing.querySelectorAll("button")) button.setAttribute("aria-disabled", yes);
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
  const impatience = setTimeout(() => explainWait(mine, choice.title), PATIENCE_MS);
  let answer = {};
  try {
    const response = await send("/api/checkout", {
      body: choice.body,
      headers: { Authorization: `Bearer ${token}` },
      signal: mine.signal,
      onRetry: ({ reason }) => whileRetrying(reason, mine, choice.title),
    });
    answer = await response.json();
  } catch {
    // Stopped, given up, or answered by something that is not the service.
  }
  clearTimeout(impatience);
  if (checkout !== mine) return;
  remember(null);
  const url = answer.order?.status === "open" && answer.attempt?.url;
  if (url) {
    location.assign(url);
    // The provider's page may never come, and this one stays.
    setTimeout(() => {
      if (checkout !== mine) return;
      lock(false);
      say("unavailable", choice.title);
    }, PATIENCE_MS);
    return;
  }
  await poll({ ask: false });
  if (checkout !== mine) return;
  stop();
  if (!standing.querySelector("button") || TOLD_BY_STANDING.includes(answer.code)) return;
  const email = standing.querySelector("#email[aria-invalid]");
  const asksAgain = email && standing.querySelector(`[data-email][value=${choice.body.provider}]`);
  const code = asksAgain && answer.code === "provider_refused" ? "invalid_request" : answer.code;
  say(EXPLAINED.includes(code) ? code : "failed", choice.title);
  if (code === "invalid_request") focusEmail();
}

function whileRetrying(reason, mine, provider) {
  if (reason === "offline") say("offline");
  else if (reason === "network") say("slow");
  else explainWait(mine, provider);
}

// One provider's outage must not keep the customer from the others, nor be blamed on them.
async function explainWait(mine, provider) {
  if (checkout !== mine) return;
  lock(false);
  const isReached = await poll({ ask: false });
  if (checkout !== mine) return;
  if (!isReached) say(navigator.onLine ? "slow" : "offline");
  else sayWhoIsLate(provider);
}

function sayWhoIsLate(chosen) {
  say(["", chosen].includes(shown().linkAt) ? "unavailable" : "waiting", chosen);
}

function focusEmail() {
  const email = document.getElementById("email");
  email?.closest("details")?.setAttribute("open", "");
  email?.focus();
}

function show(html) {
  const next = new DOMParser().parseFromString(html, "text/html").querySelector("[data-state]");
  // Redrawn only for news, or each poll would interrupt typing and be read aloud.
  if (!next || next.outerHTML === drawn) return;
  drawn = next.outerHTML;
  const hadEnded = ["paid", "authorized"].includes(shown().state);
  const hadFocus = standing.contains(document.activeElement);
  const email = document.getElementById("email")?.value ?? "";
  for (const { id } of standing.querySelectorAll("details[open]")) {
    next.querySelector(`#${id}`)?.setAttribute("open", "");
  }
  standing.replaceChildren(next);
  document.getElementById("email")?.setAttribute("value", email);
  if (hadFocus) next.focus();
  // A checkout left to retry would open a second way to pay once the first one's hold had lapsed.
  if (standing.querySelector("button")) lock(locked);
  else stop();
  if (said.id === "waiting") sayWhoIsLate(said.provider);
  if ("movesOn" in shown() && !hadEnded) document.getElementById("shop").click();
}

// Resolves with whether the service answered. Without `ask`, it waits for no provider.
async function poll({ ask = true } = {}) {
  const mine = ++latestPoll;
  const patience = new AbortController();
  clearTimeout(timer);
  setTimeout(() => patience.abort(), ask ? 30000 : 5000);
  let isReached = false;
  try {
    const url = `${path}/status?lang=${document.documentElement.lang}${ask ? "" : "&ask=no"}`;
    const response = await fetch(url, { signal: patience.signal });
    const html = await response.text();
    isReached = response.ok;
    // The caller of a quick poll reads what is shown next, so its answer is never dropped.
    if (isReached && (mine === latestPoll || !ask)) show(html);
  } catch {
    // What is shown stays until the next try.
  }
  if (mine === latestPoll) pollLater();
  return isReached;
}

function pollLater() {
  clearTimeout(timer);
  if (!("mayChange" in shown())) return;
  const seconds = Math.min(2 * 1.3 ** polls++, WAITING.includes(shown().state) ? 5 : 30);
  timer = setTimeout(() => document.hidden || poll(), seconds * 1000);
}

function wake() {
  polls = 0;
  if (!document.hidden && "mayChange" in shown()) poll();
}

standing.addEventListener("click", (event) => {
  if (event.target.id === "print") {
    event.preventDefault();
    print();
  }
  const button = event.target.closest("button");
  if (!button || locked) return;
  const body = { order, provider: button.value, method: button.dataset.method };
  if ("email" in button.dataset) {
    const email = document.getElementById("email");
    if (!email.reportValidity()) return;
    body.customer = { email: email.value };
  }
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
