// Finds the rows that have some words in their address, their diff, or anywhere in their chain of causes.

const effectsOf = plan.steps.map(() => []);
plan.steps.forEach(([, , , because], step) => because.forEach((cause) => effectsOf[cause].push(step)));
const stepTexts = plan.steps.map(([, text, place]) => `${text}\n${place}`.toLowerCase());

// The steps that hold `word`, and all that those explain.
function stepsWith(word) {
  const found = new Set(stepTexts.flatMap((text, step) => (text.includes(word) ? [step] : [])));
  for (const step of found) effectsOf[step].forEach((effect) => found.add(effect));
  return found;
}

function findRows(query, kinds) {
  const words = query.toLowerCase().split(/\s+/).filter(Boolean).map((word) => [word, stepsWith(word)]);
  const textOf = (row) => (row.text ??= `${row.address}\n${row.cause}\n${row.diff.replace(/^./gm, '')}`.toLowerCase());
  const hasWords = (row) => words.every(([word, steps]) => steps.has(row.step) || textOf(row).includes(word));
  return plan.rows.filter((row) => (kinds.length === 0 || kinds.includes(row.kind)) && hasWords(row));
}
