// The admin's command palette. The library's element is its last row.
const palette = document.querySelector("#palette");
const input = palette.querySelector("input");
const askRow = palette.querySelector("agent-ask-row");
const screens = [...palette.querySelectorAll("a")];

function filterScreens(query) {
  const normalizedQuery = query.trim().toLowerCase();
  for (const screen of screens) screen.hidden = !screen.text.toLowerCase().includes(normalizedQuery);
  askRow.setAttribute("query", query);
}

function openPalette() {
  filterScreens((input.value = ""));
  palette.showModal();
}

document.querySelector("#search").addEventListener("click", openPalette);
document.addEventListener("keydown", (event) => {
  if (event.key !== "k" || !(event.ctrlKey || event.metaKey)) return;
  event.preventDefault();
  openPalette();
});
input.addEventListener("input", () => filterScreens(input.value));
input.addEventListener("keydown", (event) => {
  if (event.key !== "Enter") return;
  event.preventDefault();
  (screens.find((screen) => !screen.hidden) ?? askRow).click();
});
askRow.addEventListener("click", () => palette.close());
document.querySelector("#bell").addEventListener("click", (event) => event.currentTarget.hidePopover());
