// Draws the page, and draws it again when the window changes or a live profile has news.
/* global draw */

const REFRESH_MS = 2000;
let mouseIsDown = false;
let drawnWidth = innerWidth;

// readerIsBusy reports whether a redraw would cost the reader their place.
function readerIsBusy(main) {
  const pointing = main.querySelector(".u-over:hover, .scroll:hover, details[open]");
  return mouseIsDown || !getSelection().isCollapsed || pointing !== null;
}

async function fetchNews(main) {
  try {
    const response = await fetch(location.href);
    const page = new DOMParser().parseFromString(await response.text(), "text/html");
    draw(page.getElementById("data").parentNode);
  } catch {
    main.querySelector("header .faint").textContent = "The program is not answering; these figures are the last that it gave.";
  }
}

async function keepUpToDate() {
  for (;;) {
    const main = document.querySelector("main");
    if (main.dataset.live !== "true" || main.dataset.status !== "running") return;
    await new Promise(resolve => setTimeout(resolve, REFRESH_MS));
    if (!document.hidden && !readerIsBusy(main)) await fetchNews(main);
  }
}

addEventListener("resize", () => {
  // A phone changes the height as it scrolls, and that needs no redraw.
  if (innerWidth === drawnWidth) return;
  drawnWidth = innerWidth;
  draw();
});
addEventListener("mousedown", () => { mouseIsDown = true; }, true);
addEventListener("mouseup", () => { mouseIsDown = false; }, true);
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => draw());

draw();
keepUpToDate();
