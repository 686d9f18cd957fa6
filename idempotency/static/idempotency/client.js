// Sends an action once, however often it is clicked, reloaded or retried.
//
//   import { send } from "/static/idempotency/client.js";
//   const response = await send("/api/checkout", { body: { order: "A-1001" }, onRetry });

const PREFIX = "idempotency:";
// Well inside the server's retention: past that, a kept key would protect nothing.
const KEEP_MS = 24 * 60 * 60 * 1000;
const PASSING = new Set([408, 425, 429, 502, 503, 504]);
// These are given before the key is looked at, so they say nothing about an earlier try.
const BEFORE_THE_KEY = new Set([401, 403]);

const inFlight = new Map();
const keysInMemory = new Map();

/** No final answer came. The action may have happened; sending it again uses the same key. */
export class StillUnknown extends Error {
  name = "StillUnknown";
}

/**
 * Resolves with the final Response, whatever its status.
 *
 * body         a JSON value, a string or URLSearchParams
 * onRetry      called with { reason, attempt, delayMs } before each pause; reason is "offline",
 *              "network", "timeout", "in_progress" or "unavailable"
 * signal       stops trying, and keeps the key
 * timeoutMs    for one try
 * giveUpMs     for all tries, after which it rejects with StillUnknown
 * Other options (headers, credentials, ...) go to fetch().
 */
export async function send(url, options = {}) {
  const { action, init } = describe(url, options);
  let running = inFlight.get(action);
  // One that was aborted a moment ago is still here, and would never answer.
  if (!running || running.signal?.aborted) {
    const answer = sendUntilFinal(url, action, init).finally(() => {
      if (inFlight.get(action) === running) inFlight.delete(action);
    });
    running = { answer, signal: init.signal };
    inFlight.set(action, running);
  }
  // A body can be read only once, and both halves of a double click will read theirs.
  return (await running.answer).clone();
}

/** Whether this action still has no final answer. After a reload, send() takes it up again. */
export function isPending(url, options = {}) {
  return keptKey(describe(url, options).action) !== null;
}

function describe(url, { method = "POST", body, ...rest }) {
  const headers = new Headers(rest.headers);
  if (body instanceof FormData || body instanceof Blob || ArrayBuffer.isView(body)) {
    throw new TypeError("The body must be a JSON value, a string or URLSearchParams.");
  }
  if (body instanceof URLSearchParams) {
    body = new URLSearchParams(body); // The caller may change theirs between two tries.
  } else if (body !== undefined) {
    body = typeof body === "string" ? body : JSON.stringify(body, sortMembers);
    if (!headers.has("Content-Type")) headers.set("Content-Type", "application/json");
  }
  method = method.toUpperCase();
  const fields = body instanceof URLSearchParams ? withoutCsrfToken(body) : body;
  const action = digest(JSON.stringify([method, new URL(url, document.baseURI).href, fields]));
  return { action, init: { ...rest, method, headers, body } };
}

function sortMembers(_, value) {
  if (value === null || typeof value !== "object" || Array.isArray(value)) return value;
  return Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1)));
}

// Django's token differs after each reload, and the server's fingerprint leaves it out too.
function withoutCsrfToken(form) {
  return [...form].filter(([name]) => name !== "csrfmiddlewaretoken");
}

async function sendUntilFinal(url, action, options) {
  const { onRetry, signal, timeoutMs = 30000, giveUpMs = 15 * 60000, ...init } = options;
  // A malformed request would look like a network error, and be retried to no end.
  new Request(url, init);
  const key = keptKey(action) ?? keepNewKey(action);
  keysInMemory.set(action, key);
  init.headers.set("Idempotency-Key", key);
  const deadline = Date.now() + giveUpMs;

  for (let attempt = 1; ; attempt++) {
    const { response, reason } = await tryOnce(url, init, timeoutMs, signal);
    if (!reason) {
      // A 500 is most likely a bug that would repeat: it is handed over, with the key kept.
      if (!BEFORE_THE_KEY.has(response.status) && response.status < 500) forgetKey(action, key);
      return response;
    }
    const askedMs = retryAfterMs(response);
    // The random part keeps every customer of a shop from coming back in the same instant.
    const backOffMs = Math.min(500 * 2 ** (attempt - 1), 15000) * (0.5 + Math.random() / 2);
    const delayMs = Math.round(Math.max(askedMs, backOffMs));
    if (Date.now() + delayMs > deadline) throw new StillUnknown(`No final answer: ${reason}.`);
    try {
      onRetry?.({ reason, attempt, delayMs });
    } catch (error) {
      console.error(error); // A fault in the page's display must not drop the action.
    }
    await pause(delayMs, signal, !response);
  }
}

async function tryOnce(url, init, timeoutMs, signal) {
  const controller = new AbortController();
  const abort = () => controller.abort();
  const timer = setTimeout(abort, timeoutMs);
  signal?.addEventListener("abort", abort);
  if (signal?.aborted) abort();
  try {
    const response = await fetch(url, { ...init, signal: controller.signal });
    // An answer whose body is cut off is no answer: read it all before the key is given up.
    await response.clone().arrayBuffer();
    return { response, reason: await reasonToRetry(response) };
  } catch (error) {
    if (signal?.aborted) throw signal.reason ?? error;
    if (controller.signal.aborted) return { reason: "timeout" };
    return { reason: navigator.onLine ? "network" : "offline" };
  } finally {
    clearTimeout(timer);
    signal?.removeEventListener("abort", abort);
  }
}

async function reasonToRetry(response) {
  if (response.status === 409) {
    // Another origin may hide Retry-After from us, so the problem's code counts too.
    const problem = await response.clone().json().catch(() => null);
    const later = response.headers.has("Retry-After") || /_in_progress$/.test(problem?.code);
    return later ? "in_progress" : null;
  }
  return PASSING.has(response.status) ? "unavailable" : null;
}

function retryAfterMs(response) {
  const value = response?.headers.get("Retry-After") ?? "";
  return (/^\d+$/.test(value) ? value * 1000 : Date.parse(value) - Date.now()) || 0;
}

function pause(delayMs, signal, untilOnline) {
  return new Promise((resolve) => {
    const wake = () => {
      clearTimeout(timer);
      removeEventListener("online", wake);
      signal?.removeEventListener("abort", wake);
      resolve();
    };
    const timer = setTimeout(wake, signal?.aborted ? 0 : delayMs);
    if (untilOnline) addEventListener("online", wake);
    signal?.addEventListener("abort", wake);
  });
}

// Keys are kept in localStorage, which outlives a tab that a phone discards. Even naming it
// throws where storage is blocked; the key then lasts as long as the page.

function keptKey(action) {
  if (keysInMemory.has(action)) return keysInMemory.get(action);
  try {
    const kept = JSON.parse(localStorage.getItem(PREFIX + action));
    return kept?.until > Date.now() ? kept.key : null;
  } catch {
    return null;
  }
}

function keepNewKey(action) {
  // crypto.randomUUID() is missing from older browsers and from pages served without TLS.
  const bytes = crypto.getRandomValues(new Uint8Array(16));
  const key = Array.from(bytes, (byte) => byte.toString(16).padStart(2, "0")).join("");
  try {
    localStorage.setItem(PREFIX + action, JSON.stringify({ key, until: Date.now() + KEEP_MS }));
    for (const name of Object.keys(localStorage).filter((name) => name.startsWith(PREFIX))) {
      if (keptKey(name.slice(PREFIX.length)) === null) localStorage.removeItem(name);
    }
  } catch {
    // The copy in memory serves.
  }
  return key;
}

function forgetKey(action, key) {
  keysInMemory.delete(action);
  try {
    // Another tab may have finished this action and begun the next, under a key of its own.
    if (keptKey(action) === key) localStorage.removeItem(PREFIX + action);
  } catch {
    // Nothing was stored.
  }
}

// FNV-1a, so that a customer's details are not left in storage. crypto.subtle needs TLS.
function digest(text) {
  let hash = 0xcbf29ce484222325n;
  for (const byte of new TextEncoder().encode(text)) {
    hash = BigInt.asUintN(64, (hash ^ BigInt(byte)) * 0x100000001b3n);
  }
  return hash.toString(16);
}
