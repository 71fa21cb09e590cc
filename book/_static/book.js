// What the theme lacks: a sign on all that scrolls sideways, and downloads without a server.
function saveFile(name, text) {
  const href = URL.createObjectURL(new Blob([text], { type: "application/octet-stream" }));
  Object.assign(document.createElement("a"), { href, download: name }).click();
}

document.addEventListener("DOMContentLoaded", () => {
  const watcher = new ResizeObserver((changes) => {
    for (const { target } of changes) {
      const isHinted = target.previousElementSibling?.matches(".scroll-hint");
      const scrolls = target.scrollWidth > target.clientWidth + 1;
      if (isHinted && !scrolls) target.previousElementSibling.remove();
      if (scrolls && !isHinted) {
        target.insertAdjacentHTML("beforebegin", '<div class="scroll-hint" aria-hidden="true"></div>');
        target.tabIndex = 0;
      }
    }
  });
  const wide = "pre, .text_html, .pst-scrollable-table-container, div.math, figure > a";
  for (const box of document.querySelectorAll(`article :is(${wide})`)) {
    watcher.observe(box);
    // The theme turns the page on the arrow keys.
    box.addEventListener("keydown", (event) => event.key.startsWith("Arrow") && event.stopPropagation());
  }

  for (const link of document.querySelectorAll('a.btn-download-source-button[href$=".ipynb"], .downloads a')) {
    link.addEventListener("click", (event) => {
      event.preventDefault();
      document.head.append(Object.assign(document.createElement("script"), { src: `${link.href}.js` }));
    });
  }
});
