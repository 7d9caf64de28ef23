// What each of the three tables shows, and where its rows lead.
// Columns of class "extra" go on a narrow screen.

import { h, svg } from './dom.js';
import { age, endpoint, number, pairs, some, sortKey } from './format.js';
import { STATES, badge, chips, sourceChip } from './marks.js';

const status = { title: 'Status', class: 'status', cell: (row) => badge(row.state), by: (row) => STATES[row.state].rank };
const name = (text) => h('bdi', { class: 'name', title: text }, text);

export const TABLES = {
  members: {
    title: 'Members',
    none: 'No members yet.',
    opens: (m) => ({ member: m.name }),
    columns: [
      { title: 'Name', class: 'grow sourced', cell: (m) => [name(m.name), sourceChip(m)], by: (m) => m.order },
      status,
      { title: 'For', class: 'figure', cell: (m) => age(m.since), by: (m) => -Date.parse(m.since) },
      { title: 'Address', class: 'address extra', cell: (m) => m.addr, by: (m) => sortKey(m.addr) },
      { title: 'Services', class: 'grow extra', cell: servicesOf },
      { title: 'Tags', class: 'grow extra', cell: (m) => fewChips(pairs(m.tags)) },
    ],
  },
  services: {
    title: 'Services',
    none: 'No services yet. Add one with swimd register, swimd run, or [[service]] in a config file.',
    opens: (s) => ({ table: 'instances', q: `service:${s.name}` }),
    columns: [
      { title: 'Name', class: 'grow', cell: (s) => name(s.name), by: (s) => s.order },
      status,
      { title: 'Healthy', class: 'share', cell: (s) => `${number(s.counts.healthy ?? 0)} of ${number(s.instances.length)}`, by: (s) => s.counts.healthy ?? 0 },
      { title: 'Instances', class: 'grow extra', cell: gauge },
      { title: 'Tags', class: 'grow extra', cell: (s) => fewChips(tagsOf(s)) },
    ],
  },
  instances: {
    title: 'Instances',
    none: 'No instances yet.',
    opens: (i) => ({ member: i.member }),
    columns: [
      { title: 'Service', class: 'grow', cell: (i) => [name(i.service), i.id !== i.service && h('span', { class: 'faint' }, i.id)], by: (i) => i.order },
      status,
      { title: 'Member', class: 'grow sourced', cell: (i) => [h('span', {}, i.member), sourceChip(i)], by: (i) => sortKey(i.member) },
      { title: 'Address', class: 'address extra', cell: endpoint },
      { title: 'Reason', class: 'grow extra', cell: (i) => i.why },
      { title: 'Tags', class: 'grow extra', cell: (i) => fewChips([...i.tags, ...pairs(i.meta)]) },
    ],
  },
};

// A row has room for only a few, and a member may have thousands.
function fewChips(texts) {
  return chips(texts.slice(0, 6));
}

function servicesOf({ instances, state }) {
  const unhealthy = instances.filter((i) => i.state === 'unhealthy').length;
  const names = some([...new Set(instances.map((i) => i.service))]);
  return [unhealthy > 0 && state !== 'failed' && badge('unhealthy', `${unhealthy} unhealthy`), h('span', {}, names)];
}

function tagsOf({ instances }) {
  const tags = new Set();
  for (const instance of instances) for (const tag of instance.tags) tags.add(tag);
  return [...tags].sort();
}

// The shares of a service's instances, beside the figures that say the same.
function gauge({ counts, instances }) {
  let x = 0;
  const parts = ['healthy', 'draining', 'unhealthy', 'left'].map((state) => {
    const width = counts[state] ?? 0;
    x += width;
    return svg('rect', { class: STATES[state].tone, x: x - width, width, height: 1 });
  });
  return svg('svg', { class: 'gauge', viewBox: `0 0 ${instances.length} 1`, preserveAspectRatio: 'none', 'aria-hidden': 'true' }, parts);
}
