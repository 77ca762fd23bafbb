// The list of changes, of which only the rows in view exist, with its search, filters and keys.

const ROW_HEIGHT = 48;
const [list, search] = [byId('list'), byId('search')];
const wanted = new Set();
let shown = plan.rows;
let selected = 0;

function drawRows() {
  const first = Math.max(0, Math.floor(list.scrollTop / ROW_HEIGHT) - 5);
  const inView = shown.slice(first, first + Math.ceil(list.clientHeight / ROW_HEIGHT) + 10);
  const option = (row, offset) => {
    const at = first + offset;
    const node = element(
      'div',
      {
        id: `row-${at}`,
        class: `row ${row.kind}`,
        role: 'option',
        title: row.address,
        'aria-selected': at === selected,
        'aria-posinset': at + 1,
        'aria-setsize': shown.length,
      },
      element('span', { class: 'symbol', 'aria-hidden': true }, row.symbol),
      element('span', { class: 'address' }, element('bdi', {}, row.address)),
      element('span', { class: 'cause' }, element('b', {}, row.kind), ` ${row.cause}`),
    );
    node.style.top = `${at * ROW_HEIGHT}px`;
    node.onclick = () => select(at);
    return node;
  };
  byId('rows').replaceChildren(...inView.map(option));
}

function select(at) {
  selected = Math.max(0, Math.min(at, shown.length - 1));
  const top = selected * ROW_HEIGHT;
  list.scrollTop = Math.min(top, Math.max(list.scrollTop, top + ROW_HEIGHT - list.clientHeight));
  list.setAttribute('aria-activedescendant', `row-${selected}`);
  drawRows();
  showDetail(shown[selected], openRow);
}

function filter(keep = shown[selected]) {
  const words = search.value.toLowerCase().split(/\s+/).filter(Boolean);
  const textOf = (row) => (row.text ??= `${row.address}\n${row.cause}\n${row.diff.replace(/^./gm, '')}`.toLowerCase());
  const isWanted = (row) => wanted.size === 0 || wanted.has(row.kind);
  shown = plan.rows.filter((row) => isWanted(row) && words.every((word) => textOf(row).includes(word)));
  for (const button of byId('filters').children) button.setAttribute('aria-pressed', wanted.has(button.value));
  byId('rows').style.height = `${shown.length * ROW_HEIGHT}px`;
  byId('count').textContent = `${shown.length.toLocaleString('en')} of ${plan.rows.length.toLocaleString('en')}`;
  select(shown.indexOf(keep));
}

function openRow(row) {
  if (!shown.includes(row)) {
    wanted.clear();
    search.value = '';
  }
  filter(row);
  list.focus();
}

function onKey(event) {
  const isTyping = event.target === search;
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  const page = Math.floor(list.clientHeight / ROW_HEIGHT);
  const arrows = { ArrowDown: 1, ArrowUp: -1 };
  const others = { j: 1, k: -1, PageDown: page, PageUp: -page, Home: -Infinity, End: Infinity };
  const isInList = event.target === list || event.target === document.body;
  const move = isInList ? { ...arrows, ...others }[event.key] : isTyping && arrows[event.key];
  if (move) select(selected + move);
  else if (event.key === '/' && !isTyping) search.select();
  else if (event.key === 'Enter' && isInList) byId('detail').focus();
  else if (event.key === 'Escape' || (event.key === 'Enter' && isTyping)) list.focus();
  else return;
  event.preventDefault();
}

function drawHeader() {
  document.title = byId('headline').textContent = plan.headline;
  for (const [kind, count] of countKinds(plan.rows)) {
    const button = element('button', { type: 'button', class: kind, value: kind }, `${kind} ${count}`);
    button.onclick = () => {
      if (!wanted.delete(kind)) wanted.add(kind);
      filter();
    };
    byId('filters').append(button);
  }
  byId('notices').append(...plan.caveats.map((caveat) => element('p', {}, caveat)));
  if (plan.renames.length > 0) {
    const title = element('summary', {}, 'Some destroys look like renames. These blocks would keep the objects.');
    byId('notices').append(element('details', {}, title, element('pre', {}, plan.renames.join('\n'))));
  }
}

byId('theme').onclick = () => {
  const { style } = document.documentElement;
  const isDark = style.colorScheme ? style.colorScheme === 'dark' : matchMedia('(prefers-color-scheme: dark)').matches;
  style.colorScheme = isDark ? 'light' : 'dark';
};
search.oninput = () => filter();
list.onscroll = window.onresize = drawRows;
document.onkeydown = onKey;
drawHeader();
filter();
list.focus();
