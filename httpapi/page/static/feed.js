// The latest changes, newest first, each with its Lamport stamp.

import { byId, fill, h } from './dom.js';
import { clock, count, endpoint, pairs } from './format.js';
import { Grid } from './grid.js';
import { mark, sourceChip, stamp } from './marks.js';
import { goTo } from './place.js';

const KEPT = 10_000;

const STATE_OF_TYPE = {
  'member.joined': 'alive',
  'member.alive': 'alive',
  'member.suspect': 'suspect',
  'member.failed': 'failed',
  'member.left': 'left',
  'member.removed': 'left',
  'service.up': 'healthy',
  'service.down': 'down',
};

const COLUMNS = [
  { title: 'Change', class: 'change', cell: ({ type }) => [STATE_OF_TYPE[type] ? mark(STATE_OF_TYPE[type]) : h('i', { class: 'mark' }), type] },
  { title: 'Lamport stamp', class: 'when', cell: stamp },
  { title: 'Subject', class: 'subject', cell: subject },
  { title: 'Time', class: 'when faint', cell: ({ time }) => clock(time, true) },
];

export class Feed {
  #items = [];
  #serial = 0;
  // What was on show when the user paused.
  #frozen = null;
  #kind = byId('feed-kind');
  #pause = byId('feed-pause');
  #grid = new Grid(byId('changes'), {
    rowHeight: 50,
    onOpen: ({ member, instance }) => (member || instance) && goTo({ member: member?.name ?? instance.member }),
  });

  constructor() {
    this.#kind.addEventListener('change', () => {
      this.#grid.rewind();
      this.draw();
    });
    this.#pause.addEventListener('click', () => {
      this.#frozen = this.#frozen ? null : this.#items.slice(-KEPT);
      this.draw();
    });
  }

  add({ members, instances, ...item }) {
    const summary = members && `${count(members.length, 'member')}, ${count(instances.length, 'instance')} up`;
    this.#items.push({ ...item, summary, key: ++this.#serial });
    // Dropping one at a time would move all the others for each item.
    if (this.#items.length === 2 * KEPT) this.#items.splice(0, KEPT);
  }

  draw() {
    const kind = this.#kind.value;
    const missed = this.#serial - (this.#frozen?.at(-1)?.key ?? 0);
    fill(this.#pause, this.#frozen ? ['Resume', missed > 0 && ` (${count(missed, 'change')})`] : 'Pause');
    this.#grid.show({
      label: 'Changes, newest first',
      columns: COLUMNS,
      rows: (this.#frozen ?? this.#items.slice(-KEPT)).filter(({ type }) => type.startsWith(kind)).reverse(),
      keepPlace: true,
      empty: 'Changes appear here as they happen.',
    });
  }
}

function subject({ type, member, instance, summary }) {
  const line = (name, rest) => h('span', {}, h('bdi', { class: 'name' }, name), ' ', h('bdi', { class: 'faint' }, rest));
  if (instance) return line(instance.service, `on ${instance.member}, ${instance.reason ?? endpoint(instance)}`);
  if (!member) return h('span', { class: 'faint' }, summary);
  const notes = [member.shaky && 'shaky', member.draining && `draining ${member.drain_reason ?? ''}`, ...pairs(member.tags)];
  return [line(member.name, type === 'member.updated' ? notes.filter(Boolean).join(', ') : member.addr), sourceChip(member)];
}
