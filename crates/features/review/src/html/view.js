// The reader's place: what is selected, searched and opened. It is kept in the address and the history of the
// page, so that a link, a reload and the back button all lead to it.

const view = {
  query: '',
  kinds: [],
  // The rows that pass the search and the filters, and the selected one among them.
  shown: plan.rows,
  row: undefined,
  // The address that a link named, if this plan lacks it.
  missing: null,
  // Which of 'list' and 'detail' is shown where there is room for only one.
  pane: 'list',
  // How many times each list in the graph has been extended.
  opened: {},
};

// Some browsers refuse a page that rewrites its address many times a second.
const SAVE_DELAY = 150;
let saving;

function fragment() {
  const { row, missing, query, kinds } = view;
  const fields = { change: missing ?? row?.address, kind: row?.kind, search: query, only: kinds.join() };
  return `#${new URLSearchParams(Object.entries(fields).filter(([, value]) => value))}`;
}

function savePlace() {
  clearTimeout(saving);
  const scrolled = { list: byId('list').scrollTop, detail: byId('detail').scrollTop };
  history.replaceState({ pane: view.pane, opened: view.opened, scrolled }, '', fragment());
}

function savePlaceSoon() {
  clearTimeout(saving);
  saving = setTimeout(savePlace, SAVE_DELAY);
}

// Makes `change` a step that the back button undoes.
function goOn(change) {
  savePlace();
  history.pushState(null, '', fragment());
  change();
  savePlace();
}

// Takes the place from the address and the history, and returns how far the panes were scrolled, if they were.
function loadPlace() {
  clearTimeout(saving);
  const fields = new URLSearchParams(location.hash.slice(1));
  const [address, kind] = [fields.get('change'), fields.get('kind')];
  const named = plan.rows.filter((row) => row.address === address);
  const kinds = countKinds(plan.rows);
  view.row = named.find((row) => row.kind === kind) ?? named[0];
  view.missing = view.row ? null : address;
  view.query = fields.get('search') ?? '';
  view.kinds = (fields.get('only') ?? '').split(',').filter((kind) => kinds.has(kind));
  view.pane = history.state?.pane ?? (address ? 'detail' : 'list');
  view.opened = history.state?.opened ?? {};
  return history.state?.scrolled;
}
