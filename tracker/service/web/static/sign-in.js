// Trades the token for a cookie. A link may carry it after "#token=", which no server sees or logs.

const problem = document.querySelector("[role=alert]");

async function signIn(...candidates) {
  let reply;
  for (const token of new Set(candidates)) {
    const headers = { Authorization: `Bearer ${token.replace(/[^ -~]/g, "?")}` };
    reply = await fetch("view/session", { method: "POST", headers }).catch(() => null);
    if (reply?.ok) return location.reload();
  }
  problem.textContent =
    reply?.status === 401 ? "That is not the token." : "The service cannot be reached.";
}

// A link's token may have been escaped by whoever made it, in part by the browser, or not at all.
function signInFromLink() {
  if (!location.hash.startsWith("#token=")) return;
  const written = location.hash.slice("#token=".length);
  history.replaceState(null, "", location.pathname + location.search);
  const unescaped = (pattern) => written.replace(pattern, decodeURIComponent);
  signIn(written, unescaped(/%[2-7][\da-f]/gi), unescaped(/%(20|22|3C|3E|60)/g));
}

document.querySelector("form").addEventListener("submit", (event) => {
  event.preventDefault();
  signIn(document.getElementById("token").value);
});
addEventListener("hashchange", signInFromLink);
signInFromLink();
