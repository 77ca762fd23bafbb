// The list of changes, of which only the rows in view exist.

// A row has a line for its root and module, if any row of the plan has one of those.
const hasModules = plan.rows.some((row) => row.within);
const ROW_HEIGHT = hasModules ? 64 : 48;
const list = byId('list');

function drawRows(choose) {
  const { shown } = view;
  byId('rows').style.height = `${shown.length * ROW_HEIGHT}px`;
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
        'aria-selected': row === view.row,
        'aria-posinset': at + 1,
        'aria-setsize': shown.length,
      },
      element('span', { class: 'symbol', 'aria-hidden': true }, row.symbol),
      element(
        'span',
        { class: 'lines' },
        row.within ? clipped('within', shortWithin(row.within)) : [],
        clipped('name', nameOf(row)),
        element('span', { class: 'cause' }, element('b', {}, row.kind), ` ${row.cause}`),
      ),
    );
    Object.assign(node.style, { top: `${at * ROW_HEIGHT}px`, height: `${ROW_HEIGHT}px` });
    node.onclick = () => choose(row);
    return node;
  };
  byId('rows').replaceChildren(...inView.map(option));
}

function scrollToSelected() {
  const at = view.shown.indexOf(view.row);
  const top = Math.max(0, at) * ROW_HEIGHT;
  byId('rows').style.height = `${view.shown.length * ROW_HEIGHT}px`;
  list.scrollTop = Math.min(top, Math.max(list.scrollTop, top + ROW_HEIGHT - list.clientHeight));
  list.setAttribute('aria-activedescendant', `row-${at}`);
}
