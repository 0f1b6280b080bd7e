// Asks for each update once the last is on the screen, so a slow or hidden page only skips some.

const TIMEOUT_MS = 8000;
const SENDING_MS = 120_000;
const RETRY_MS = 1000;

// A failure throws an error with a `detail`: the service's reason, if it has given one.
async function ask(address, options) {
  const unanswered = (error) => {
    throw Object.assign(new Error(`${address}: ${error}`), { detail: undefined });
  };
  const reply = await fetch(address, options).catch(unanswered);
  if (reply.status === 401) location.reload(); // the token has changed: back to signing in
  if (reply.ok) return reply.status === 204 ? null : reply.json().catch(unanswered);
  const { detail } = await reply.json().catch(() => ({}));
  throw Object.assign(new Error(`${address}: ${reply.status}`), { detail, status: reply.status });
}

export function get(path, query) {
  return ask(`${path}?${new URLSearchParams(query)}`, { signal: AbortSignal.timeout(TIMEOUT_MS) });
}

// `body` is a file, or else is sent as JSON.
export function send(method, path, body) {
  const headers = { "Content-Type": "application/json" };
  const content = body instanceof Blob ? { body } : { body: JSON.stringify(body), headers };
  return ask(path, { method, ...content, signal: AbortSignal.timeout(SENDING_MS) });
}

export async function follow(selection, onUpdate, onLost) {
  let after = "";
  for (;;) {
    const asked = selection();
    try {
      const update = await get("view/live", { ...asked, after });
      after = update.floor?.version ?? "absent";
      if (asked.scene === selection().scene) await onUpdate(update);
    } catch (error) {
      console.warn(error);
      onLost();
      await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
    }
    await new Promise(requestAnimationFrame);
  }
}
