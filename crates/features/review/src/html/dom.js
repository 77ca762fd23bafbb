// The plan, and the only ways in which anything is put on the page: as elements and text, never as markup.

const plan = JSON.parse(document.getElementById('plan').textContent);
const byId = (id) => document.getElementById(id);

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  for (const child of children.flat()) node.append(child);
  return node;
}

const element = (tag, attributes, ...children) => fill(document.createElement(tag), attributes, children);

const shape = (tag, attributes, ...children) =>
  fill(document.createElementNS('http://www.w3.org/2000/svg', tag), attributes, children);

// A line that loses its middle if it is too long. Addresses differ at either end.
function clipped(className, text) {
  const characters = [...text];
  const tail = characters.splice(Math.max(0, characters.length - 14)).join('');
  return element('span', { class: `clipped ${className}` }, element('span', {}, characters.join('')), element('span', {}, tail));
}

// The root and the modules that an address starts with, without the words that all such starts share.
const shortWithin = (within) =>
  within.slice(0, -1).replace(/"(?:[^"\\]|\\.)*"|(^|[.:])module\./g, (all, before) => ({ '': '', '.': ' › ', ':': ': ' })[before] ?? all);

const nameOf = (row) => row.address.slice(row.within.length);

const countKinds = (rows) => rows.reduce((counts, { kind }) => counts.set(kind, (counts.get(kind) ?? 0) + 1), new Map());

const counted = (count, noun) => `${count.toLocaleString('en')} ${noun}${count === 1 ? '' : 's'}`;
