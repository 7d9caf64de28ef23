// The picture of all members: a named tile for each while they are few, and a
// small mark for each when they are many. Both can be grouped by a tag.

import { byId, fill, h } from './dom.js';
import { Dots } from './dots.js';
import { count, number, sortKey } from './format.js';
import { STATES, mark } from './marks.js';
import { adjust, linkTo, place } from './place.js';
import { matcher } from './search.js';
import { shownTable } from './tables.js';

const MOST_TILES = 24;
// A tag with more values than this, such as a serial number, makes no useful groups.
const MOST_GROUPS = 16;

const ALWAYS_IN_LEGEND = ['alive', 'suspect', 'failed', 'left'];
const LEGEND = ['alive', 'draining', 'shaky', 'suspect', 'failed', 'left'];

export class Picture {
  #cluster;
  #dots = new Dots(byId('dots'), byId('tip'));
  #choice = byId('group');
  #drawn = {};

  constructor(cluster) {
    this.#cluster = cluster;
    this.#choice.addEventListener('change', () => adjust({ group: this.#choice.value }));
  }

  draw() {
    const survey = this.#cluster.survey();
    const width = byId('picture-body').clientWidth;
    const view = [location.hash, width, devicePixelRatio, getComputedStyle(document.body).color].join();
    if (survey === this.#drawn.survey && view === this.#drawn.view) return;
    this.#drawn = { survey, view };

    const { members, counts } = survey;
    const groups = group(members, this.#offerGroupings(members));
    const matches = matcher('members', shownTable() === 'members' ? place('q') : '');
    const few = members.length <= MOST_TILES;
    fill(byId('legend'), legend(counts.members));
    fill(byId('tiles'), few && groups.map((g) => tiles(g, matches)));
    byId('dots').hidden = few;
    if (!few) this.#dots.draw(groups, width, matches, place('member'));
  }

  // Lists what the members can be grouped by, and returns the user's choice if it is among them.
  #offerGroupings(members) {
    const values = new Map();
    const note = (key, value) => values.set(key, (values.get(key) ?? new Set()).add(value));
    for (const member of members) {
      if (member.source) note('source', member.source);
      for (const key in member.tags) note(`tag:${key}`, member.tags[key]);
    }
    const keys = [...values.keys()].filter((key) => values.get(key).size <= MOST_GROUPS).sort();
    const chosen = keys.includes(place('group')) ? place('group') : '';
    fill(this.#choice, h('option', { value: 'none' }, 'No groups'), keys.map((key) => h('option', { value: key }, `By ${key.replace('tag:', '')}`)));
    this.#choice.value = chosen || 'none';
    this.#choice.hidden = keys.length === 0;
    return chosen;
  }
}

// Members keep their order within a group, so that a failure moves nothing.
function group(members, by) {
  if (!by) return [{ title: '', members }];
  const tag = by.slice('tag:'.length);
  const titleOf = by === 'source'
    ? (m) => (m.source ? `via ${m.source}` : 'swimd')
    : (m) => (Object.hasOwn(m.tags, tag) ? `${tag}=${m.tags[tag]}` : `no ${tag}`);
  return [...Map.groupBy(members, titleOf)]
    .map(([title, list]) => ({ title, note: tally(list), members: list }))
    .sort((a, b) => (sortKey(a.title) < sortKey(b.title) ? -1 : 1));
}

function tally(members) {
  const failed = members.filter((m) => m.state === 'failed').length;
  return count(members.length, 'member') + (failed > 0 ? `, ${number(failed)} failed` : '');
}

function legend(counts) {
  return LEGEND.filter((state) => counts[state] || ALWAYS_IN_LEGEND.includes(state)).map((state) => {
    const query = `is:${state}`;
    const on = shownTable() === 'members' && place('q') === query;
    return h('a', { href: linkTo({ table: '', q: on ? '' : query }), 'aria-current': on && 'true' },
      mark(state), h('b', {}, number(counts[state] ?? 0)), ` ${state}`);
  });
}

function tiles({ title, note, members }, matches) {
  return h('div', { class: 'group' },
    title && h('h3', {}, h('bdi', {}, title), ' ', h('span', { class: 'faint' }, note)),
    h('div', { class: 'tiles' }, members.map((member) => tile(member, matches(member)))));
}

function tile({ name, state, source, instances }, matched) {
  const unhealthy = state !== 'failed' && instances.filter((i) => i.state === 'unhealthy').length;
  return h('a', {
    class: `tile ${STATES[state].tone}${matched ? '' : ' unmatched'}`,
    href: linkTo({ member: name }),
    title: name,
    'aria-current': name === place('member') && 'true',
  },
  mark(state),
  h('bdi', { class: 'name' }, name),
  h('span', { class: 'note' }, state, unhealthy > 0 && h('span', { class: 'bad' }, ` · ${unhealthy} unhealthy`), source && ` · via ${source}`));
}
