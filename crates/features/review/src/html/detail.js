// One change, with its causes, its diff, and its place in the graph.

const MOST_STEPS = 200;

// A lone cause stands below its effect, and several fork.
function chain(root) {
  const [lines, told, pending] = [[], new Set(), [[root, 0, true]]];
  while (pending.length > 0 && lines.length < MOST_STEPS) {
    const [id, depth, opensBranch] = pending.pop();
    const [link, text, place, because] = plan.steps[id];
    const isRepeat = told.has(id) && because.length > 0;
    const words = element(
      'span',
      {},
      id === root ? [] : element('b', {}, `${link} `),
      text,
      isRepeat ? ' (see above)' : '',
    );
    words.style.paddingLeft = `${Math.min(depth, 12) * 14}px`;
    lines.push(element('li', {}, words, element('code', {}, place)));
    told.add(id);
    const deeper = depth + (opensBranch || because.length > 1 ? 1 : 0);
    if (!isRepeat) pending.push(...because.map((cause) => [cause, deeper, because.length > 1]).reverse());
  }
  if (pending.length > 0) lines.push(element('li', {}, 'The chain goes on; "orogen why" prints all of it.'));
  return element('ol', { class: 'chain' }, lines);
}

// Neighbouring lines of one verb share an element, so that a huge diff stays cheap.
function diff(text) {
  const runs = [];
  for (const line of text.split('\n')) {
    if (runs.at(-1)?.verb !== line[0]) runs.push({ verb: line[0], lines: [] });
    runs.at(-1).lines.push(line.slice(1));
  }
  const parts = runs.map(({ verb, lines }) => element('span', { class: verb }, `${lines.join('\n')}\n`));
  return element('pre', { class: 'diff' }, element('code', {}, parts));
}

function drawDetail(actions) {
  const { row, missing } = view;
  const section = (title, ...body) => element('section', {}, element('h3', {}, title), ...body);
  const parts = byId('parts');
  if (!row) {
    const lack = plan.rows.length > 0 ? 'Nothing matches.' : 'There is nothing to review.';
    return parts.replaceChildren(element('p', {}, missing ? `This plan has no change of ${missing}.` : lack));
  }
  parts.replaceChildren(element('h2', {}, element('span', { class: `badge ${row.kind}` }, row.kind), row.address));
  parts.append(section('Why', row.cause ? element('p', {}, `${row.cause}.`.replace(/\.\.$/, '.')) : [], row.step === null ? [] : chain(row.step)));
  if (row.diff) parts.append(section('Diff', diff(row.diff)));
  if (row.node !== null) parts.append(section('What it reaches', graph(row, actions)));
}
