const byId = (id) => document.getElementById(id);
const claims = [...document.querySelectorAll(".claim")];
const texts = new Map(claims.map((claim) => [claim, claim.textContent.toLowerCase()]));

function filter() {
  const words = byId("text").value.toLowerCase().split(/\s+/);
  for (const claim of claims) {
    const chosen = ["study", "verdict"].every((key) => ["", claim.dataset[key]].includes(byId(key).value));
    claim.hidden = !(chosen && words.every((word) => texts.get(claim).includes(word)));
  }
  for (const figure of document.querySelectorAll("figure")) {
    figure.hidden = byId(figure.dataset.of).hidden;
  }
  for (const section of document.querySelectorAll(".filtered")) {
    section.hidden = !section.querySelector(".claim:not([hidden])");
  }
  byId("shown").value = `${claims.filter((claim) => !claim.hidden).length} of ${claims.length} claims`;
}

// A link may lead to a claim that is folded, or that the filters hide.
function reveal(hash) {
  const target = byId(hash.slice(1));
  if (target?.closest("[hidden]")) {
    byId("filters").reset();
    filter();
  }
  if (target?.matches("details")) target.open = true;
}

let folded = [];
addEventListener("beforeprint", () => {
  folded = claims.filter((claim) => !claim.open);
  for (const claim of folded) claim.open = true;
});
addEventListener("afterprint", () => {
  for (const claim of folded) claim.open = false;
});
addEventListener("click", (event) => reveal(event.target.closest("a[href^='#']")?.hash ?? ""));
byId("filters").addEventListener("input", filter);
byId("filters").addEventListener("submit", (event) => event.preventDefault());
byId("filters").hidden = false;
filter();
reveal(location.hash);
