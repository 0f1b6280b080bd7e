// Trades the token for a cookie. A link may carry it after "#token=", which no server sees or logs.

const problem = document.querySelector("[role=alert]");

async function signIn(token) {
  const headers = { Authorization: `Bearer ${token.replace(/[^ -~]/g, "?")}` };
  const reply = await fetch("view/session", { method: "POST", headers }).catch(() => null);
  if (reply?.ok) location.reload();
  else if (reply?.status === 401) problem.textContent = "That is not the token.";
  else problem.textContent = "The service cannot be reached.";
}

function signInFromLink() {
  if (!location.hash.startsWith("#token=")) return;
  const token = new URLSearchParams(location.hash.slice(1).replaceAll("+", "%2B")).get("token");
  history.replaceState(null, "", location.pathname + location.search);
  signIn(token);
}

document.querySelector("form").addEventListener("submit", (event) => {
  event.preventDefault();
  signIn(document.getElementById("token").value);
});
addEventListener("hashchange", signInFromLink);
signInFromLink();
