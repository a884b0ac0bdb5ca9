// Makes each "[masked: KIND FINGERPRINT]" in a page a link to that secret's row. The text stays as it is.
(() => {
  "use strict";
  const MARKER = /\[masked: [a-z0-9-]{1,30} ([0-9a-f]{12})\]/g;

  // Syntax colours cut a marker into several text nodes, so it is looked for in all of them joined.
  function linkMarkers(root) {
    const markers = [...root.textContent.matchAll(MARKER)];
    if (!markers.length) return;
    const walker = document.createTreeWalker(root, NodeFilter.SHOW_TEXT);
    const pieces = [];
    let next = 0;
    for (let start = 0, node; next < markers.length && (node = walker.nextNode()); start += node.length) {
      const end = start + node.length;
      while (next < markers.length && markers[next].index < end) {
        const [text, fingerprint] = markers[next];
        const from = markers[next].index - start;
        pieces.push([node, Math.max(from, 0), Math.min(from + text.length, node.length), fingerprint]);
        if (from + text.length > node.length) break;
        next += 1;
      }
    }
    // From the end, so that a node's earlier offsets hold while it is split.
    for (const [node, from, to, fingerprint] of pieces.reverse()) {
      if (node.parentElement.closest("a, button, summary, textarea, option, script, svg")) continue;
      const link = document.createElement("a");
      link.href = `/backtrail/secrets?fingerprint=${fingerprint}&project=`;
      link.title = "What this secret is, and where else it stands";
      const range = new Range();
      range.setStart(node, from);
      range.setEnd(node, to);
      range.surroundContents(link);
    }
  }

  linkMarkers(document.body);
  new MutationObserver((changes) => {
    for (const node of changes.flatMap((change) => [...change.addedNodes])) {
      if (node instanceof Element && node.tagName !== "A") linkMarkers(node);
    }
  }).observe(document.body, { childList: true, subtree: true });
})();
