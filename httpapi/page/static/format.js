// Turns values into the words and figures that the page shows.

import { agentNow } from './api.js';

const figures = new Intl.NumberFormat('en');

export function number(n) {
  return figures.format(n);
}

export function count(n, noun) {
  return `${number(n)} ${noun}${n === 1 ? '' : 's'}`;
}

// The first few names, and how many more there are.
export function some(names, most = 3) {
  const more = names.length - most;
  return names.slice(0, most).join(', ') + (more > 0 ? ` and ${number(more)} more` : '');
}

// Local time of day, with milliseconds if exact.
export function clock(time, exact = false) {
  const date = new Date(time);
  return date.toTimeString().slice(0, 8) + (exact ? `.${String(date.getMilliseconds()).padStart(3, '0')}` : '');
}

export function age(time) {
  const seconds = Math.max(0, (agentNow() - new Date(time)) / 1000);
  const [size, unit] = [[86400, 'd'], [3600, 'h'], [60, 'min']].find(([s]) => seconds >= s) ?? [1, 's'];
  return `${Math.floor(seconds / size)} ${unit}`;
}

export function milliseconds(ms) {
  return ms < 1000 ? `${Number(ms.toPrecision(3))} ms` : `${(ms / 1000).toFixed(1)} s`;
}

export function endpoint({ address, port }) {
  return address.includes(':') ? `[${address}]:${port}` : `${address}:${port}`;
}

export function pairs(map) {
  return Object.entries(map).map(([key, value]) => `${key}=${value}`);
}

// Compared as strings, these keys put web-9 before web-10, and far faster than Intl.Collator.
export function sortKey(text) {
  return text.replace(/\d+/g, (digits) => digits.padStart(10, '0'));
}

// Spells out control characters, which could hide or reorder the text around them.
export function printable(text) {
  return text.replace(/[\p{Cc}\p{Bidi_Control}]/gu, (c) => `\\u${c.charCodeAt(0).toString(16).padStart(4, '0')}`);
}
