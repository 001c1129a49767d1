const byId = (id) => document.getElementById(id);
const FILTERS = ["study", "kind", "verdict", "text"];
const claims = [...document.querySelectorAll(".claim")];

// Text as it would be typed: without case or accents, with "-" for any dash and "x" for "×".
const plain = (text) =>
  text.normalize("NFKD").toLowerCase().replace(/\p{M}/gu, "").replace(/[\p{Pd}−]/gu, "-")
    .replace(/×/g, "x").replace(/[‘’]/g, "'");

// Without its ending, "ablation" finds "ablating" too.
const stem = (word) =>
  word.replace(/^([a-z]{3,}?)(?:ing|ed)$|^([a-z]{4,}?)(?:ions?|ity|ures?|ies|es?|s|y)$/, "$1$2");

const texts = new Map(claims.map((claim) => [claim, plain(claim.textContent)]));
const chosen = () => Object.fromEntries(FILTERS.map((id) => [id, byId(id).value]));
const linked = (hash) => (hash.length > 1 ? byId(hash.slice(1)) : null);

function filter(choice = chosen()) {
  for (const id of FILTERS) {
    if (byId(id).value !== (choice[id] ?? "")) byId(id).value = choice[id] ?? "";
  }
  const { study, kind, verdict, text } = chosen();
  const words = plain(text).split(/\s+/).map(stem);
  for (const claim of claims) {
    claim.hidden = !(
      ["", claim.dataset.study].includes(study) &&
      ["", claim.dataset.kind].includes(kind) &&
      ["", ...claim.dataset.verdict.split(" ")].includes(verdict) &&
      words.every((word) => texts.get(claim).includes(word))
    );
  }
  for (const section of document.querySelectorAll(".filtered")) {
    section.hidden = !section.querySelector(".claim:not([hidden])");
  }
  const count = claims.filter((claim) => !claim.hidden).length;
  const terms = Object.entries(chosen()).filter(([, value]) => value.trim())
    .map(([id, value]) => `${id} "${value}"`).join(", ");
  byId("shown").value = `${count} of ${claims.length}`;
  byId("claims").classList.toggle("narrowed", terms !== "");
  byId("filtering").hidden = !terms;
  byId("filtering").firstChild.textContent = count
    ? `Filtered by ${terms}: ${count} of ${claims.length} are shown.`
    : `Nothing matches ${terms}.`;
}

// Each entry of the history keeps its filters, so that Back brings back what was on the screen.
function remember(hash = location.hash) {
  try {
    history.replaceState(chosen(), "", hash || location.href.split("#")[0]);
  } catch {
    // A sandboxed frame has no history to write to.
  }
}

function search(choice) {
  filter(choice);
  remember(linked(location.hash)?.closest("[hidden]") ? "" : location.hash);
  scrollTo(0, byId("claims").offsetTop);
}

// A link may lead to a claim that is folded, or that the filters hide.
function reveal(hash) {
  const target = linked(hash);
  const wasHidden = target?.closest("[hidden]");
  if (wasHidden) filter({});
  if (target?.matches("details")) target.open = true;
  return wasHidden ? target : null;
}

function arrive() {
  filter(history.state ?? chosen());
  reveal(location.hash)?.scrollIntoView();
  remember();
}

addEventListener("click", (event) => {
  const link = event.target.closest("a[href^='#']");
  const card = event.target.closest("summary")?.parentElement;
  if (link) reveal(link.hash);
  else if (card && !card.open) remember(`#${card.id}`);
  else if (card && card === linked(location.hash)) remember("");
});
addEventListener("popstate", arrive);
addEventListener("pageshow", arrive);

let folded = [];
addEventListener("beforeprint", () => {
  folded = claims.filter((claim) => !claim.open);
  for (const claim of folded) claim.open = true;
});
addEventListener("afterprint", () => {
  for (const claim of folded) claim.open = false;
});

byId("filters").addEventListener("input", () => search(chosen()));
byId("filters").addEventListener("reset", () => search({}));
byId("filters").addEventListener("submit", (event) => event.preventDefault());
byId("filters").hidden = false;
arrive();
