// Joins the parts: what each click and key does to the reader's place, and what is then drawn.

const [search, detail] = [byId('search'), byId('detail')];
const hasOnePane = () => getComputedStyle(byId('back')).display !== 'none';

const graphActions = {
  open: (row) =>
    goOn(() => {
      if (!view.shown.includes(row)) filter({ query: '', kinds: [] });
      select(row);
      (hasOnePane() ? detail : list).focus();
    }),
  extend(key, closes) {
    view.opened[key] = closes ? 0 : (view.opened[key] ?? 0) + 1;
    drawDetail(graphActions);
    (detail.querySelector(`[data-key="${key}"]`) ?? detail).focus({ preventScroll: true });
    savePlace();
  },
};

function draw() {
  document.body.dataset.pane = view.pane;
  if (search.value !== view.query) search.value = view.query;
  for (const button of byId('filters').children) button.setAttribute('aria-pressed', view.kinds.includes(button.value));
  byId('count').textContent = `${view.shown.length.toLocaleString('en')} of ${plan.rows.length.toLocaleString('en')}`;
  scrollToSelected();
  drawRows(choose);
  drawDetail(graphActions);
  savePlaceSoon();
}

function select(row) {
  if (row !== view.row) view.opened = {};
  Object.assign(view, { row, missing: null });
  draw();
  detail.scrollTop = 0;
}

function filter(change) {
  Object.assign(view, change);
  view.shown = findRows(view.query, view.kinds);
  select(view.shown.includes(view.row) ? view.row : view.shown[0]);
}

function showPane(pane) {
  view.pane = pane;
  draw();
  byId(pane).focus();
}

function choose(row) {
  select(row);
  if (hasOnePane()) goOn(() => showPane('detail'));
}

function returnToPlace() {
  const scrolled = loadPlace();
  view.shown = findRows(view.query, view.kinds);
  if (view.row && !view.shown.includes(view.row)) Object.assign(view, { query: '', kinds: [], shown: plan.rows });
  if (!view.missing) view.row ??= view.shown[0];
  draw();
  if (scrolled) list.scrollTop = scrolled.list;
  detail.scrollTop = scrolled?.detail ?? 0;
}

function onKey(event) {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  const [isTyping, isReading] = [event.target === search, detail.contains(event.target)];
  const page = Math.max(1, Math.floor(list.clientHeight / ROW_HEIGHT));
  // The search box keeps the keys that edit, and the details those that scroll.
  const moves = {
    ...(!isReading && { ArrowDown: 1, ArrowUp: -1, PageDown: page, PageUp: -page }),
    ...(!isTyping && { j: 1, k: -1 }),
    ...(!isReading && !isTyping && { Home: -Infinity, End: Infinity }),
  };
  if (moves[event.key]) {
    const at = view.shown.indexOf(view.row) + moves[event.key];
    select(view.shown[Math.max(0, Math.min(at, view.shown.length - 1))]);
    if (!isTyping) (isReading ? detail : list).focus();
  } else if (event.key === '/' && !isTyping) {
    showPane('list');
    search.focus();
    search.select();
  } else if (event.key === 'Escape' || (event.key === 'Enter' && isTyping)) showPane('list');
  else if (event.key === 'Enter' && (event.target === list || event.target === document.body)) showPane('detail');
  else return;
  event.preventDefault();
}

function drawHeader() {
  document.title = byId('headline').textContent = plan.headline;
  for (const [kind, count] of countKinds(plan.rows)) {
    const button = element('button', { type: 'button', class: kind, value: kind }, `${kind} ${count}`);
    button.onclick = (event) => {
      filter({ pane: 'list', kinds: view.kinds.includes(kind) ? view.kinds.filter((it) => it !== kind) : [...view.kinds, kind] });
      // After a click, Enter means the selected row. Someone who came by Tab stays among the filters.
      if (event.detail > 0) list.focus();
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
byId('back').onclick = () => showPane('list');
search.oninput = () => filter({ query: search.value });
list.onscroll = window.onresize = () => {
  drawRows(choose);
  savePlaceSoon();
};
detail.onscroll = savePlaceSoon;
document.onkeydown = onKey;
window.onpopstate = returnToPlace;
drawHeader();
returnToPlace();
byId(hasOnePane() ? view.pane : 'list').focus({ preventScroll: true });
