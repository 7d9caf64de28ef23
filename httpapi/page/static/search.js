// The search box's language: a row must match every word. is:STATE, service:NAME
// and member:NAME match exactly; any other word matches any part of a row's text.

import { endpoint, pairs } from './format.js';

const exact = new Map([
  ['is', (row, state) => row.state === state],
  ['member', (row, name) => row.member === name || (row.addr && row.name === name) || row.instances?.some((i) => i.member === name)],
  ['service', (row, name) => row.service === name || row.instances?.some((i) => i.service === name)],
]);

// Rows are replaced when they change, so a row's text need be put together only once.
function cached(words) {
  const texts = new WeakMap();
  return (row) => {
    if (!texts.has(row)) texts.set(row, words(row).join(' ').toLowerCase());
    return texts.get(row);
  };
}

const ownText = cached((m) => [m.name, m.addr, m.status, m.state, m.source && `via ${m.source}`, m.drain_reason, ...pairs(m.tags)]);
const instanceText = cached((i) => [i.service, i.id, i.member, endpoint(i), i.source && `via ${i.source}`, ...i.tags, ...pairs(i.meta)]);

const contains = {
  members: (m, word) => ownText(m).includes(word) || m.instances.some((i) => i.service.includes(word)),
  instances: (i, word) => instanceText(i).includes(word) || i.state.startsWith(word) || i.why.includes(word),
  services: (s, word) => s.state.startsWith(word) || s.instances.some((i) => instanceText(i).includes(word)),
};

// Returns a test for the rows of one table.
export function matcher(table, query) {
  const tests = query.toLowerCase().split(/\s+/).filter(Boolean).map((word) => {
    const [, key, value] = word.match(/^(\w+):(.+)/) ?? [];
    return exact.has(key) ? (row) => exact.get(key)(row, value) : (row) => contains[table](row, word);
  });
  return (row) => tests.every((test) => test(row));
}
