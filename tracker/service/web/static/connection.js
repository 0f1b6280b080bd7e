// Asks for each update once the last is on the screen, so a slow or hidden page only skips some.

const TIMEOUT_MS = 8000;
const RETRY_MS = 1000;

// A refusal throws an error whose `detail` is the service's reason.
export async function get(path, query) {
  const signal = AbortSignal.timeout(TIMEOUT_MS);
  const reply = await fetch(`${path}?${new URLSearchParams(query)}`, { signal });
  if (reply.status === 401) location.reload(); // the token has changed: back to signing in
  if (reply.status === 200) return reply.json();
  const { detail } = await reply.json().catch(() => ({}));
  throw Object.assign(new Error(`${path}: ${reply.status}`), { detail });
}

export async function follow(selection, onUpdate, onLost) {
  let after = "";
  for (;;) {
    const asked = selection();
    try {
      const update = await get("view/live", { ...asked, after });
      after = update.floor.version;
      if (asked.scene === selection().scene) await onUpdate(update);
    } catch (error) {
      console.warn(error);
      onLost();
      await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
    }
    await new Promise(requestAnimationFrame);
  }
}
