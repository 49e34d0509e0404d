// Sends one file, and passes on the server's receipts as they come.

const LOST = "The connection was lost.";

/** The `receipt` of a file that is passed over, the `failure` of one that cannot be sent, or `isToSend`. */
export function settle({ file, name, inFolder }, rules) {
  const isClutter = (part) => part.startsWith(".") || rules.systemNames.includes(part);
  const suffix = name.match(/\.[^./]*$/)?.[0].toLowerCase();
  const unpack = suffix === ".zip" && !inFolder;
  const note = name.split("/").some(isClutter) ? rules.clutter : !unpack && rules.passedOver[suffix];
  if (note) return { receipt: { name, outcome: "passed over", note } };
  if (!file) return { failure: "unreadable" };
  const limit = unpack ? rules.zip : rules.photo;
  return file.size > limit.bytes ? { failure: limit.failure } : { isToSend: true };
}

/** Rejects when there is no use in sending more. */
export async function send(form, { file, name }, watching) {
  try {
    await file.slice(0, 1).arrayBuffer();
  } catch {
    // Sending it would look like a lost connection, and stop the rest.
    return sendFailure(form, name, "unreadable", watching);
  }
  return post(form, name, { file: new File([file], "upload") }, watching);
}

/** The server is told too, so that the collection's summary lists every failed file. */
export function sendFailure(form, name, failure, { signal, onReceipt }) {
  return post(form, name, { failure }, { signal, onReceipt });
}

async function post(form, name, fields, { signal, onSent, onReceipt }) {
  signal.throwIfAborted();
  const body = new FormData(form);
  for (const [key, value] of Object.entries({ name, ...fields })) body.set(key, value);
  // Only XMLHttpRequest tells how much has been sent.
  const request = new XMLHttpRequest();
  const abort = () => request.abort();
  let read = 0;
  let last = null;

  function readLines() {
    if (!request.getResponseHeader("Content-Type")?.includes("ndjson")) return;
    const text = request.responseText;
    for (let end; (end = text.indexOf("\n", read)) >= 0; read = end + 1) {
      last = JSON.parse(text.slice(read, end));
      if (!last.error) onReceipt(last);
    }
  }

  await new Promise((resolve) => {
    request.upload.onprogress = (event) => onSent?.(event.loaded / event.total);
    request.onprogress = request.onload = readLines;
    request.onloadend = resolve;
    signal.addEventListener("abort", abort);
    request.open("POST", form.action);
    request.send(body);
  });
  signal.removeEventListener("abort", abort);
  signal.throwIfAborted();
  if (last?.error) throw new Error(last.error);
  if (last && last.number === last.total) return;
  if (last || !request.status) throw new Error(LOST);
  if (request.status === 413 && fields.file) {
    await sendFailure(form, name, "refused", { signal, onReceipt });
  } else if (request.status >= 500) {
    throw new Error(`The server failed on ${name}, with error ${request.status}.`);
  } else {
    throw new Error("You are signed out, or may no longer add photos here. Reload the page.");
  }
}
