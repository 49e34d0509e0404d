// Asks the server for parts of the page, and tells it things.

import { withValues } from "./state.js";

const { dataset } = document.querySelector("#search");
const failure = document.querySelector("#failure");

// Null if there is no answer. Nothing in a part loads until it is put on the page.
export async function part(name, address, values = {}) {
  try {
    const response = await fetch(`?${withValues(address, { ...values, part: name })}`);
    // A redirect leads to the sign-in page.
    if (!response.ok || response.redirected) throw new Error(response.statusText);
    const template = document.createElement("template");
    template.innerHTML = await response.text();
    failure.hidden = true;
    return template.content;
  } catch {
    failure.hidden = false;
    return null;
  }
}

export async function post(route, body) {
  const options = { method: "POST", body, headers: { "X-CSRFToken": dataset.token }, keepalive: true };
  const response = await fetch(dataset[route], options).catch(() => null);
  return response?.ok && !response.redirected ? response : null;
}
