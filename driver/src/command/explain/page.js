// Everything that stands for one value, source line or block has the same key.
let chosen = null;

function choose(key, origin) {
  chosen = key === chosen ? null : key;
  for (const element of document.querySelectorAll("[data-key]")) {
    element.classList.toggle("chosen", element.dataset.key === chosen);
  }
  for (const column of document.querySelectorAll(".lines")) {
    const first = column.querySelector(".chosen");
    if (first && !column.contains(origin)) {
      column.scrollTop = first.offsetTop - column.clientHeight / 3;
    }
  }
}

document.addEventListener("click", (event) => {
  const element = event.target.closest("[data-key]");
  if (element) {
    choose(element.dataset.key, element);
  }
});
