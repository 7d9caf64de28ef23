// How a state looks. Each has a shape and a word as well as a colour.

import { h, svg } from './dom.js';

// Paths in a 12 by 12 box, for SVG and for the canvas alike.
const disc = 'M6 1.5a4.5 4.5 0 0 1 0 9a4.5 4.5 0 0 1 0-9Z';
const ring = `${disc}M6 3a3 3 0 0 0 0 6a3 3 0 0 0 0-6Z`;
const half = `${disc}M6 3a3 3 0 0 0 0 6Z`;
const triangle = 'M6 .6 11.8 11H.2Z';
const diamond = 'M6 .3 11.7 6 6 11.7.3 6Z';
const cross = 'M2.6.6 6 4 9.4.6l2 2L8 6l3.4 3.4-2 2L6 8l-3.4 3.4-2-2L4 6 .6 2.6Z';

// The states of members, instances and services. A lower rank is worse, and is listed first.
export const STATES = {
  failed: { shape: cross, tone: 'bad', rank: 0 },
  down: { shape: cross, tone: 'bad', rank: 0 },
  unhealthy: { shape: cross, tone: 'bad', rank: 0 },
  suspect: { shape: triangle, tone: 'warn', rank: 1 },
  degraded: { shape: triangle, tone: 'warn', rank: 1 },
  shaky: { shape: diamond, tone: 'warn', rank: 2 },
  draining: { shape: half, tone: 'info', rank: 3 },
  alive: { shape: disc, tone: 'good', rank: 4 },
  healthy: { shape: disc, tone: 'good', rank: 4 },
  left: { shape: ring, tone: 'idle', rank: 5 },
};

export function mark(state) {
  const { shape, tone } = STATES[state];
  return svg('svg', { class: `mark ${tone}`, viewBox: '0 0 12 12', 'aria-hidden': 'true' }, svg('path', { d: shape }));
}

export function badge(state, words = state) {
  return h('span', { class: `badge ${STATES[state].tone}` }, mark(state), words);
}

export function chips(texts) {
  return texts.map((text) => h('bdi', { class: 'chip' }, text));
}

// Names the pool of a member that a bridge brought in.
export function sourceChip({ source }) {
  return source && h('bdi', { class: 'chip source' }, `via ${source}`);
}

export function stamp({ lamport, origin }) {
  return h('span', { class: 'stamp', title: `Lamport time ${lamport}, at ${origin}` }, h('b', {}, lamport), `@${origin}`);
}
