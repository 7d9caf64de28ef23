// A member's latest changes of status, each with who said so and what they had tried.

import { h } from './dom.js';
import { clock, count, milliseconds } from './format.js';
import { badge, stamp } from './marks.js';
import { linkTo } from './place.js';

const MEANING = {
  crashed: 'its host is up and the process is gone',
  unreachable: 'nothing answers, so its host or the network is down',
  stalled: 'its host accepts connections but the process does not reply',
};

export function statusHistory({ name, history: changes }) {
  return [
    h('h3', {}, 'History and evidence'),
    h('ol', { class: 'history' }, changes.toReversed().map((change) => h('li', {},
      h('div', { class: 'step' },
        badge(change.status),
        h('time', { class: 'faint', datetime: change.time, title: new Date(change.time).toString() }, clock(change.time, true)),
        stamp(change)),
      grounds(name, change)))),
  ];
}

function grounds(name, { origin, evidence }) {
  if (!evidence) return h('p', { class: 'faint' }, origin === name ? 'By its own word.' : ['Reported by ', memberLink(origin), '.']);
  const { cause, silence_ms: silence, witnesses } = evidence;
  return [
    h('p', {}, h('b', { class: 'cause' }, cause), MEANING[cause] ? `: ${MEANING[cause]}. ` : '. ',
      'Accused by ', memberLink(origin), ` after ${milliseconds(silence)} of silence.`),
    witnesses.length > 0 && h('table', { class: 'witnesses' },
      h('tr', {}, ['Witness', 'Unanswered', 'TCP'].map((title) => h('th', { scope: 'col' }, title))),
      witnesses.map((w) => h('tr', {}, h('td', {}, memberLink(w.name)), h('td', {}, count(w.pings, 'ping')), h('td', {}, w.dial)))),
  ];
}

export function memberLink(name) {
  return h('a', { href: linkTo({ member: name }) }, name);
}
