// Asks the server for parts of the page, and tells it things.

import { withValues } from "./state.js";

const { dataset } = document.querySelector("#search");
let ahead = { isDone: true };

async function load(url) {
  try {
    const response = await fetch(url);
    // A redirect leads to the sign-in page.
    if (!response.ok || response.redirected) return null;
    const template = document.createElement("template");
    template.innerHTML = await response.text();
    return template.content;
  } catch {
    return null;
  }
}

// Starts on results that may be wanted in a moment, one guess at a time.
export function askAhead(address) {
  if (!ahead.isDone) return;
  const guess = (ahead = { url: `?${withValues(address, { part: "results" })}` });
  guess.page = load(guess.url).finally(() => (guess.isDone = true));
}

// Null if there is no answer. Nothing in a part loads until it is put on the page.
export function part(name, address, values = {}) {
  const url = `?${withValues(address, { ...values, part: name })}`;
  const loading = ahead.url === url ? ahead.page : load(url);
  ahead.url = null;
  return loading;
}

export async function post(route, body) {
  // A visitor's page has no routes: nothing of theirs is kept.
  if (!dataset[route]) return null;
  const options = { method: "POST", body, headers: { "X-CSRFToken": dataset.token }, keepalive: true };
  const response = await fetch(dataset[route], options).catch(() => null);
  return response?.ok && !response.redirected ? response : null;
}
