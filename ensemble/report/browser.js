// The list of dev questions. Users' text enters the page only as text nodes.
"use strict";

const PAGE = 25;
const { names, contexts, questions } = JSON.parse(document.getElementById("browsed").textContent);
const [form, tally, list, more] = ["form", "[role=status]", "div", "button"].map((selector) =>
  document.getElementById("browser").querySelector(selector),
);
const KINDS = {
  "All questions": () => true,
  "Right": (q) => q.f1 === 100,
  "Wrong or partly wrong span": (q) => q.gold.length && q.spans[0] && q.f1 < 100,
  "Abstained, but answerable": (q) => q.gold.length && !q.spans[0],
  "Answered, but unanswerable": (q) => !q.gold.length && q.spans[0],
  "Members disagree": (q) => new Set(q.spans.slice(1).map(String)).size > 1,
};

function element(tag, ...children) {
  const node = document.createElement(tag);
  node.append(...children);
  return node;
}

// Spans may overlap, so the context is cut wherever one starts or ends.
function marked(slice, length, spans) {
  const cuts = [...new Set([0, length, ...spans.filter(Boolean).flat()])].sort((a, b) => a - b);
  return cuts.slice(1).flatMap((end, n) => {
    const inside = spans.map((span) => span && span[0] < end && end <= span[1]);
    if (!inside.some(Boolean)) return slice(cuts[n], end);
    const mark = element("mark", slice(cuts[n], end));
    mark.title = names.filter((_, m) => inside[m]).join(", ");
    mark.classList.toggle("ensemble", Boolean(inside[0]));
    const ending = names.filter((_, m) => inside[m] && spans[m][1] === end);
    return ending.length ? [mark, element("sup", ending.join(" "))] : mark;
  });
}

function body(question) {
  const characters = Array.from(contexts[question.context]); // offsets count code points
  const slice = (start, end) => characters.slice(start, end).join("");
  const answers = question.spans.map((span) => (span ? slice(...span) : null));
  const row = (name, text) =>
    element("tr", element("td", name), element("td", text ?? element("i", "no answer")));
  const givers = (answer) => names.filter((_, m) => answers[m] === answer).join(" ");
  return [
    element("p", ...marked(slice, characters.length, question.spans)),
    element(
      "table",
      ...(question.gold.length ? question.gold : [null]).map((gold) => row("Gold", gold)),
      ...[...new Set(answers)].map((answer) => row(givers(answer), answer)),
    ),
    element("small", question.id),
  ];
}

function entry(question) {
  const summary = element("summary", question.text, " ", element("small", `F1 ${question.f1}`));
  const details = element("details", summary);
  details.addEventListener("toggle", () => details.append(...body(question)), { once: true });
  return details;
}

let found = [];

function showMore() {
  list.append(...found.slice(list.children.length, list.children.length + PAGE).map(entry));
  tally.textContent = `${list.children.length} of ${found.length} shown`;
  more.hidden = list.children.length === found.length;
}

function search() {
  const words = form.elements.words.value.toLowerCase().split(/\s+/);
  const mentions = (q) => words.every((word) => `${q.id} ${q.text}`.toLowerCase().includes(word));
  found = questions.filter(KINDS[form.elements.kind.value]).filter(mentions);
  list.replaceChildren();
  showMore();
  if (list.firstChild) list.firstChild.open = true;
}

form.elements.kind.append(...Object.keys(KINDS).map((kind) => element("option", kind)));
form.addEventListener("input", search);
form.addEventListener("submit", (event) => event.preventDefault());
more.addEventListener("click", showMore);
search();
