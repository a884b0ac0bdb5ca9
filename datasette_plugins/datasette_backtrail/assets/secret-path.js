// Keeps the browser below the secret path, the only one that the login's cookie is sent to. See server/guard.py.
(() => {
  "use strict";
  const SECRET_PATH = /^\/s\/[0-9a-f]{32}(?=\/)/;
  const secretPath = location.pathname.match(SECRET_PATH)?.[0];
  if (!secretPath) return;

  // The guard reads the secret path in the Referer, which a browser cuts short if the page's address is long.
  const plainFetch = fetch;
  window.fetch = (resource, options) => plainFetch(resource, { referrer: `${secretPath}/`, ...options });
  for (const name of ["pushState", "replaceState"]) {
    const change = history[name].bind(history);
    history[name] = (state, title, address) => {
      const url = new URL(address ?? "", address == null ? location.href : document.baseURI);
      url.pathname = secretPath + url.pathname.replace(SECRET_PATH, "");
      change(state, title, address == null ? address : url);
    };
  }

  // Storage, unlike a cookie, belongs to one port. refused.html reads the first and writes the second.
  localStorage.secretPath = secretPath;
  const wanted = JSON.parse(localStorage.wantedPage ?? "null");
  localStorage.removeItem("wantedPage");
  if (wanted?.until > Date.now() && location.pathname === `${secretPath}/`) location.replace(secretPath + wanted.address);
})();
