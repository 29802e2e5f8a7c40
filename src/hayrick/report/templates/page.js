"use strict";
const CASES_AT_A_TIME = 25;
const dialog = document.querySelector("dialog");
const filter = document.getElementById("filter");
const list = document.getElementById("cases");
const more = document.getElementById("more");
const unpacked = new Map(); // a set is unpacked on its first use, so that a large report opens quickly

function detailsOf(set) {
  if (!unpacked.has(set)) {
    const text = atob(document.getElementById(`details-${set}`).textContent);
    const bytes = new Uint8Array(text.length);
    for (let at = 0; at < text.length; at++) bytes[at] = text.charCodeAt(at);
    const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"));
    unpacked.set(set, new Response(stream).json());
  }
  return unpacked.get(set);
}

// Strings become text nodes here, never markup. A name may have a class, as in "span.cut".
function element(name, ...children) {
  const [tag, className] = name.split(".");
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children);
  return made;
}

function labelled(label, ...children) {
  return element("p", element("b", `${label}: `), ...children);
}

function excerpt(parts, ifEmpty) {
  if (!parts.length) return [element("span.cut", ifEmpty)];
  return parts.map(part => typeof part === "string" ? part
    : element("span.cut", `${part.toLocaleString("en")} characters not shown`));
}

// In a row of a heat map, a case whose needles are marked one by one is a miss only if one of that row is.
function outcomeOf(reply, row) {
  if (!reply.missedRows) return "unscored";
  const missed = row === undefined ? reply.missedRows.length : reply.missedRows.includes(Number(row));
  return missed ? "miss" : "right";
}

function describeCause([kind, sentence, statements, more], place) {
  const items = statements.map(([text, depth]) => element("li", text, " ", element("small", `depth ${depth}%`)));
  if (more) items.push(element("li", element("small", `and ${more.toLocaleString("en")} more`)));
  return [labelled(place ? "Also fits" : "Cause", `${kind}. ${sentence}`), element("ul", ...items)];
}

function describeReply(name, reply, isOpen) {
  const verdict = element(`span.${outcomeOf(reply)}`, reply.verdict);
  const made = element("details", element("summary", element("b", element("bdi", name), ": "), verdict));
  made.open = isOpen;
  if (reply.reason) made.append(labelled("Reason", ...excerpt(reply.reason)));
  for (const warning of reply.warnings ?? []) made.append(labelled("Warning", warning));
  if (reply.judged) {
    const judged = excerpt(reply.judged, "nothing is left once reasoning and any echo are dropped");
    made.append(labelled("Read as its final answer", element("mark", ...judged)));
  }
  if (reply.output) made.append(element("pre", ...excerpt(reply.output, "empty output")));
  made.append(...(reply.causes ?? []).flatMap(describeCause));
  if (reply.reasoning) {
    made.append(labelled("Reasoning", "not scored"), element("pre", ...excerpt(reply.reasoning)));
  }
  return made;
}

function describeCase(found, number, runs) {
  const needles = found.needles.map(([text, depth, role]) =>
    element("li", text, " ", element("small", `${role === "decoy" ? "decoy, " : ""}depth ${depth}%`)));
  if (found.moreNeedles) needles.push(element("li", element("small", `and ${found.moreNeedles} more`)));
  return element("article",
    element("small", `${found.task}, ${found.size}, `, element("code", found.id)),
    labelled("Question", found.question),
    labelled("Answer", [found.answers.join(", "), ...found.aliases].join(", or ")),
    found.isLedger ? labelled("Statements that decide it", needles.length ? "at most eight are listed" : "all")
      : labelled("Needles", needles.length ? "" : "none holds the answer"),
    element("ul", ...needles),
    ...runs.map((run, place) => describeReply(run.name, run.replies[number], place === 0)));
}

// `wanted` has a set and a model, and may have a task, a length and a row.
async function showCases(wanted, title) {
  const { cases, runs } = await detailsOf(wanted.set);
  const own = runs.find(run => run.name === wanted.model);
  const shownRuns = [own, ...runs.filter(run => run !== own)];
  const numbers = [...cases.keys()].filter(number => (!wanted.task || cases[number].task === wanted.task)
    && (!wanted.length || cases[number].length === Number(wanted.length))
    && (!wanted.row || cases[number].rows.includes(Number(wanted.row))));
  const having = outcome => numbers.filter(number =>
    outcome === "all" || outcomeOf(own.replies[number], wanted.row) === outcome);

  function searchedText(number) {
    const { id, question, answers } = cases[number];
    const { output = [], reason = [], causes = [] } = own.replies[number];
    return [id, question, ...answers, ...output, ...reason, causes[0]?.[0]].join(" ").toLowerCase();
  }

  filter.oninput = () => {
    const words = filter.elements.words.value.trim().toLowerCase();
    const waiting = having(filter.elements.outcome.value)
      .filter(number => !words || searchedText(number).includes(words));
    list.replaceChildren(waiting.length ? "" : element("p", "No case matches."));
    more.onclick = () => {
      const next = waiting.splice(0, CASES_AT_A_TIME);
      list.append(...next.map(number => describeCase(cases[number], number, shownRuns)));
      more.hidden = !waiting.length;
      more.textContent = `Show more (${waiting.length} left)`;
    };
    more.onclick();
    dialog.scrollTop = 0;
  };
  for (const choice of filter.elements.outcome) {
    choice.nextElementSibling.textContent = `(${having(choice.value).length.toLocaleString("en")})`;
  }
  filter.elements.outcome.value = having("miss").length ? "miss" : "all";
  filter.elements.words.value = "";
  document.getElementById("dialog-title").replaceChildren(element("bdi", own.name), `, ${title}`);
  dialog.showModal();
  filter.oninput();
}

// Cells come column by column, so the next one in line is the nearest, even across a gap.
function neighbour(cell, key) {
  const line = key === "ArrowLeft" || key === "ArrowRight" ? "gridRowStart" : "gridColumnStart";
  const inLine = [...cell.parentNode.children].filter(other => other.style[line] === cell.style[line]);
  const forward = key === "ArrowRight" || key === "ArrowDown";
  return inLine[inLine.indexOf(cell) + (forward ? 1 : -1)]
    ?? (forward ? cell.nextElementSibling : cell.previousElementSibling);
}

for (const cells of document.querySelectorAll(".cells")) {
  cells.addEventListener("click", ({ target }) =>
    target !== cells && showCases({ ...cells.dataset, ...target.dataset }, target.title));
  cells.addEventListener("keydown", event => {
    if (!event.key.startsWith("Arrow") || event.altKey || event.metaKey) return;
    event.preventDefault();
    neighbour(event.target, event.key)?.focus();
  });
  // One tab stop a map, however many cells it has.
  cells.addEventListener("focusin", event => {
    cells.querySelector('[tabindex="0"]').tabIndex = -1;
    event.target.tabIndex = 0;
  });
}

for (const form of document.querySelectorAll(".browse")) {
  form.addEventListener("submit", event => {
    event.preventDefault();
    const [model, task, length] = form.querySelectorAll("select");
    const wanted = { set: form.dataset.set, model: model.value, task: task.value, length: length.value };
    showCases(wanted, `${task.selectedOptions[0].text}, ${length.selectedOptions[0].text}`);
  });
}

filter.addEventListener("submit", event => event.preventDefault());

// Paper cannot be unfolded.
addEventListener("beforeprint", () => {
  const folded = document.querySelectorAll("section details:not([open], .on-request)");
  folded.forEach(details => { details.open = true; });
  addEventListener("afterprint", () => folded.forEach(details => { details.open = false; }), { once: true });
});
