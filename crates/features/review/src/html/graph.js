// Draws a block with what it uses on its left, and all that it reaches on its right.

const BOX = { width: 236, height: 42, gapX: 40, gapY: 10, characters: 33 };
const MOST_DRAWN = { used: 8, reached: 40, column: 10 };

const uses = plan.nodes.map(([, used]) => used);
const users = plan.nodes.map(() => []);
uses.forEach((used, node) => used.forEach((other) => users[other].push(node)));
const rowsOf = plan.nodes.map(() => []);
plan.rows.forEach((row) => row.node !== null && rowsOf[row.node].push(row));
const isBlock = (node) => plan.nodes[node][0] !== null;
const changes = (node) => rowsOf[node].some((row) => row.kind !== 'Drift');

// The blocks along `edges`, nearest first. Unless `isDeep`, the walk stops at each block.
function blocksFrom(start, edges, isDeep) {
  const seen = new Set([start]);
  for (const node of seen) {
    if (node === start || isDeep || !isBlock(node)) edges[node].forEach((next) => seen.add(next));
  }
  return [...seen].filter((node) => node !== start && isBlock(node));
}

const changingFirst = (nodes) => [...nodes.filter(changes), ...nodes.filter((node) => !changes(node))];

// Each block stands to the right of all the drawn blocks that it uses.
function layOut(centre, used) {
  const drawn = new Map([[centre, []]]);
  for (const [node] of drawn) {
    const next = changingFirst(blocksFrom(node, users, false));
    let room = Math.min(MOST_DRAWN.column, MOST_DRAWN.reached + 1 - drawn.size);
    for (const user of next) {
      if (!drawn.has(user) && room-- > 0) drawn.set(user, []);
      if (user !== centre) drawn.get(user)?.push(node);
    }
  }
  const depths = new Map([[centre, 0]]);
  const depthOf = (node) => {
    if (!depths.has(node)) {
      depths.set(node, 0);
      depths.set(node, 1 + Math.max(...drawn.get(node).map(depthOf)));
    }
    return depths.get(node);
  };
  const columns = [];
  for (const [node] of drawn) (columns[depthOf(node)] ??= []).push(node);
  const edges = [...drawn].flatMap(([node, sources]) => sources.map((source) => [source, node]));
  const left = changingFirst(used).filter((node) => !drawn.has(node)).slice(0, MOST_DRAWN.used);
  return {
    columns: [left, ...columns].filter((column) => column?.length),
    edges: [...left.map((node) => [node, centre]), ...edges],
    size: drawn.size - 1 + left.length,
  };
}

function box(node, { x, y }, isCentre, open) {
  const [address, rows] = [plan.nodes[node][0], rowsOf[node]];
  const [, module, name] = address.match(/^((?:module\.[^.]+\.)*)(.*)$/);
  const fit = (text, most) => (text.length > most ? `…${text.slice(1 - most)}` : text);
  const kind = rows[0]?.kind;
  const fates = [...countKinds(rows)].map(([kind, count]) => (count > 1 ? `${kind} ×${count}` : kind));
  const fate = fates.slice(0, 2).join(', ') + (fates.length > 2 ? ', …' : '') || 'No change';
  const where = module.replaceAll('module.', '').slice(0, -1);
  const group = shape(
    'g',
    { class: `node ${kind ?? ''} ${isCentre ? 'centre' : ''}`, transform: `translate(${x} ${y})` },
    shape('title', {}, `${address}: ${fate}`),
    shape('rect', { width: BOX.width, height: BOX.height, rx: 6 }),
    shape('text', { x: 9, y: 17 }, fit(name, BOX.characters)),
    shape('text', { x: 9, y: 33, class: 'fate' }, fate, where && ` in ${fit(where, Math.max(4, BOX.characters - fate.length))}`),
  );
  if (kind && !isCentre) {
    fill(group, { tabindex: 0, role: 'link' }, []);
    group.onclick = () => open(rows[0]);
    group.onkeydown = (event) => event.key === 'Enter' && open(rows[0]);
  }
  return group;
}

function graph(centre, open) {
  const [used, reached] = [blocksFrom(centre, uses, false), blocksFrom(centre, users, true)];
  if (used.length + reached.length === 0) return [element('p', {}, 'It uses no other block, and none uses it.')];
  const { columns, edges, size } = layOut(centre, used);
  const [stepX, stepY] = [BOX.width + BOX.gapX, BOX.height + BOX.gapY];
  const tallest = Math.max(...columns.map((column) => column.length));
  const places = new Map();
  columns.forEach((column, across) => {
    const top = 2 + ((tallest - column.length) * stepY) / 2;
    column.forEach((node, down) => places.set(node, { x: 2 + across * stepX, y: top + down * stepY }));
  });
  const line = ([from, to]) => {
    const [a, b] = [places.get(from), places.get(to)];
    const [x1, y1, x2, y2] = [a.x + BOX.width, a.y + BOX.height / 2, b.x - 1, b.y + BOX.height / 2];
    // An edge that skips a column bends, so as not to hide behind the boxes in it.
    const bend = x2 - x1 > stepX && Math.abs(y2 - y1) < stepY ? BOX.height : 0;
    const curve = `M${x1} ${y1}C${x1 + 24} ${y1 + bend} ${x2 - 30} ${y2 + bend} ${x2 - 6} ${y2}H${x2}`;
    const arrow = `m-5 -3.5l5 3.5l-5 3.5`;
    return shape('path', { d: curve + arrow, class: changes(from) && changes(to) ? 'edge live' : 'edge' });
  };
  const drawing = shape(
    'svg',
    { width: columns.length * stepX - BOX.gapX + 4, height: tallest * stepY + 8, role: 'group' },
    edges.map(line),
    [...places].map(([node, place]) => box(node, place, node === centre, open)),
  );
  const undrawn = used.length + reached.length - size;
  const caption =
    `It uses ${counted(used.length, 'block')} and reaches ${reached.length.toLocaleString('en')}` +
    (reached.length > 0 ? `, of which this plan changes ${reached.filter(changes).length.toLocaleString('en')}.` : '.') +
    (undrawn > 0 ? ` Not drawn: ${undrawn.toLocaleString('en')}.` : '');
  return [element('p', {}, caption), element('div', { class: 'graph' }, drawing)];
}
