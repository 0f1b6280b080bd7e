// Asks for each update once the last is on the screen, so a slow or hidden page only skips some.

const TIMEOUT_MS = 8000;
const RETRY_MS = 1000;

export async function get(path, query) {
  const signal = AbortSignal.timeout(TIMEOUT_MS);
  const reply = await fetch(`view/${path}?${new URLSearchParams(query)}`, { signal });
  if (reply.status === 401) location.reload(); // the token has changed: back to signing in
  if (reply.status !== 200) throw new Error(`${path}: ${reply.status}`);
  return reply.json();
}

export async function follow(selection, onUpdate, onLost) {
  let after = "";
  for (;;) {
    const asked = selection();
    try {
      const update = await get("live", { ...asked, after });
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
