// Draws a block below what it uses, and above a tree of all that it reaches. The most harmful branch comes first.

// How many boxes are drawn in one list and in all, until the reader asks for more.
const MOST_DRAWN = { list: 8, all: 40, more: 50 };
// Deeper boxes are not indented further, and name the block above them instead.
const DEEPEST = 5;

const uses = plan.nodes.map(([, , used]) => used);
const users = plan.nodes.map(() => []);
uses.forEach((used, node) => used.forEach((other) => users[other].push(node)));
const rowsOf = plan.nodes.map(() => []);
plan.rows.forEach((row) => row.node !== null && rowsOf[row.node].push(row));
const isBlock = (node) => plan.nodes[node][0] !== null;
const changes = (node) => rowsOf[node].some((row) => row.kind !== 'Drift');
// The rows are sorted by harm, so a low number is much of it.
const kindOrder = [...countKinds(plan.rows).keys()];
const harmOf = (node) => (rowsOf[node].length > 0 ? kindOrder.indexOf(rowsOf[node][0].kind) : kindOrder.length);
const fateOf = (node) => rowsOf[node][0]?.kind ?? (plan.nodes[node][0].startsWith('data.') ? 'Already read' : 'No change');

// The nearest blocks along `edges` that are not in `seen`, which gains all that is passed.
function nextBlocks(start, edges, seen) {
  const [blocks, passed] = [[], [start]];
  for (const node of passed) {
    for (const next of edges[node]) {
      if (!seen.has(next)) (isBlock(next) ? blocks : passed).push(next);
      seen.add(next);
    }
  }
  return blocks;
}

const branchOf = (node) => ({ node, below: [], harm: harmOf(node) });
const byHarm = (a, b) => a.harm - b.harm || harmOf(a.node) - harmOf(b.node);

// Each reached block hangs below one that it uses, and below one that changes if it can.
function treeFrom(centre) {
  const [seen, all] = [new Set([centre]), [branchOf(centre)]];
  const [changing, others] = [[all[0]], []];
  for (let [a, b] = [0, 0]; a < changing.length || b < others.length; ) {
    const branch = a < changing.length ? changing[a++] : others[b++];
    branch.below = nextBlocks(branch.node, users, seen).map(branchOf);
    for (const next of branch.below) {
      all.push(next);
      (changes(next.node) ? changing : others).push(next);
    }
  }
  for (const branch of [...all].reverse()) {
    branch.harm = Math.min(branch.harm, branch.below.sort(byHarm)[0]?.harm ?? Infinity);
  }
  return all;
}

const kindsIn = (things) => [...countKinds(things)].map(([kind, count]) => `${kind} ${count.toLocaleString('en')}`).join(', ');

// `actions.open` goes to a row, and `actions.extend` draws more of the list with a key.
function graph(row, actions) {
  const used = nextBlocks(row.node, uses, new Set([row.node])).map(branchOf).sort(byHarm);
  const [tree, ...reached] = treeFrom(row.node);
  if (used.length + reached.length === 0) return [element('p', {}, 'It uses no other block, and none uses it.')];
  let room = MOST_DRAWN.all;
  const extra = (key) => (view.opened[key] ?? 0) * MOST_DRAWN.more;

  function button(attributes, onclick, ...children) {
    return Object.assign(element('button', { type: 'button', ...attributes }, ...children), { onclick });
  }

  function more(key, hidden) {
    const text = `Show ${hidden.length.toLocaleString('en')} more: ${kindsIn(hidden)}`;
    return element('li', {}, button({ class: 'more', 'data-key': key }, () => actions.extend(key), text));
  }

  function box(name, within, fate, kind, attributes, onclick) {
    const parts = [clipped('name', name), within ? clipped('within', shortWithin(within)) : [], element('span', { class: 'fate' }, fate)];
    const all = { class: `node ${kind}`, title: `${within}${name}: ${fate}`, ...attributes };
    return onclick ? button(all, onclick, ...parts) : element('div', all, ...parts);
  }

  function rowBox(other, remark = '') {
    if (other === row) return box(nameOf(row), row.within, row.kind + remark, `${row.kind} centre`, {});
    return box(nameOf(other), other.within, other.kind + remark, other.kind, {}, () => actions.open(other));
  }

  // A box that stands for several instances says so, and opens to list them.
  function blockBox(node, remark) {
    const [[name, within], key] = [plan.nodes[node], `instances-${node}`];
    const planned = rowsOf[node].filter((other) => other.kind !== 'Drift');
    const rows = planned.length > 0 ? planned : rowsOf[node];
    if (rows.length === 0) return [box(name, within, fateOf(node) + remark, '', {})];
    if (rows.length === 1) return [rowBox(rows[0], remark)];
    const fate = `${counted(rows.length, 'instance')}: ${kindsIn(rows)}${remark}`;
    const [listed, hidden] = [rows.slice(0, extra(key)), rows.slice(extra(key))];
    const isOpen = listed.length > 0;
    const head = box(name, within, fate, rows[0].kind, { 'aria-expanded': isOpen, 'data-key': key }, () => actions.extend(key, isOpen));
    const items = listed.map((other) => element('li', {}, rowBox(other)));
    return isOpen ? [head, element('ul', { class: 'instances' }, items, hidden.length > 0 ? more(key, hidden) : [])] : [head];
  }

  function list(key, branches, depth, above) {
    if (branches.length === 0) return [];
    if (extra(key) > 0) room = Math.max(room, extra(key) + MOST_DRAWN.list);
    const listed = branches.slice(0, Math.min(room, MOST_DRAWN.list + extra(key)));
    room -= listed.length;
    const remark = depth > DEEPEST ? `, uses ${plan.nodes[above][0]}` : '';
    const item = ({ node, below }) => element('li', {}, blockBox(node, remark), list(`below-${node}`, below, depth + 1, node));
    const hidden = branches.slice(listed.length);
    for (const branch of hidden) branch.below.forEach((next) => hidden.push(next));
    const kinds = hidden.sort((a, b) => harmOf(a.node) - harmOf(b.node)).map(({ node }) => ({ kind: fateOf(node) }));
    return element('ul', { class: depth > DEEPEST ? 'deep' : '' }, listed.map(item), kinds.length > 0 ? more(key, kinds) : []);
  }

  const changing = reached.filter(({ node }) => changes(node)).length;
  const hasSiblings = rowsOf[row.node].some((other) => other.address !== row.address);
  const caption =
    `${hasSiblings ? 'Its block, with all its instances,' : 'It'} uses ${counted(used.length, 'block')}` +
    ` and reaches ${reached.length.toLocaleString('en')}` +
    (reached.length > 0 ? `, of which this plan changes ${changing.toLocaleString('en')}.` : '.');
  const label = (text) => element('p', { class: 'label' }, text);
  const above = used.length > 0 ? [element('div', { class: 'used' }, list('used', used, 0)), label('↓ used by')] : [];
  const below = element('div', { class: 'reached' }, rowBox(row), list(`below-${row.node}`, tree.below, 1, row.node));
  return [element('p', {}, caption), element('div', { class: 'graph' }, above, below)];
}
