// One member: what it is, what runs on it, and why it has its status.

import { get } from './api.js';
import { byId, fill, h } from './dom.js';
import { memberLink, statusHistory } from './evidence.js';
import { age, count, endpoint, milliseconds, pairs } from './format.js';
import { STATES, badge, chips, sourceChip } from './marks.js';
import { goTo, linkTo, place } from './place.js';

const MOST_INSTANCES = 20;

export class Detail {
  #cluster;
  #onChange;
  #panel = byId('detail');
  #name = '';
  // The answer to GET /v1/members/{name}, which has what the feed does not: evidence and round trip.
  #report = null;
  #asked = 0;
  // Where the keyboard was before the panel opened.
  #opener = null;

  constructor(cluster, onChange) {
    this.#cluster = cluster;
    this.#onChange = onChange;
    document.addEventListener('keydown', ({ key, target }) => {
      const clearsSearch = target.type === 'search' && target.value !== '';
      if (key === 'Escape' && this.#name && !clearsSearch) goTo({ member: '' });
    });
  }

  notice({ type, member }) {
    if (type === 'snapshot' || member?.name === this.#name) this.refresh();
  }

  async refresh() {
    const asked = ++this.#asked;
    if (!this.#cluster.member(this.#name)) return;
    const report = await get(`v1/members/${encodeURIComponent(this.#name)}`).catch(() => null);
    if (!report || asked !== this.#asked) return;
    this.#report = report;
    this.#onChange();
  }

  draw() {
    const name = place('member').toLowerCase();
    if (name !== this.#name) this.#turnTo(name);
    if (!name) return;
    this.#cluster.survey(); // which gives members their instances
    const member = this.#cluster.member(name);
    fill(this.#panel,
      h('div', { class: 'bar' },
        h('h2', { id: 'detail-name', title: name }, name),
        member && badge(member.state),
        h('a', { class: 'close', href: linkTo({ member: '' }), 'aria-label': 'Close', title: 'Close (Esc)' }, '×')),
      member
        ? h('div', { class: 'body' }, facts(member, this.#report), this.#report && statusHistory(this.#report), instances(member))
        : h('p', { class: 'empty' }, this.#cluster.known ? 'The cluster lists no member of this name.' : 'Waiting for the cluster…'));
  }

  #turnTo(name) {
    if (!this.#panel.contains(document.activeElement) && name) this.#opener = document.activeElement;
    this.#name = name;
    this.#report = null;
    this.#panel.hidden = !name;
    this.#panel.scrollTop = 0;
    (name ? this.#panel : this.#opener)?.focus({ preventScroll: true });
    this.refresh();
  }
}

function facts(member, report) {
  const fact = (label, ...value) => [h('dt', {}, label), h('dd', {}, value)];
  const tags = pairs(member.tags);
  return h('dl', { class: 'facts' },
    fact('Status', `${member.status} for ${age(member.since)}`),
    member.shaky && fact('Shaky', 'it reports losing packets or being paused'),
    member.draining && fact('Draining', h('bdi', {}, member.drain_reason ?? 'no reason given')),
    member.source && fact('Source', sourceChip(member)),
    report?.name_in_pool && fact('Name in pool', h('bdi', {}, report.name_in_pool)),
    report?.via?.length > 0 && fact('Bridged by', report.via.map(memberLink)),
    fact('Address', h('span', { class: 'address' }, member.addr)),
    !member.source && fact('Round trip', report && (report.rtt_ms ? milliseconds(report.rtt_ms) : 'not measured')),
    !member.source && fact('Run', report && `generation ${report.generation}, incarnation ${report.incarnation}`),
    tags.length > 0 && fact('Tags', chips(tags)));
}

function instances({ name, instances: all }) {
  if (all.length === 0) return null;
  const worstFirst = all.toSorted((a, b) => STATES[a.state].rank - STATES[b.state].rank);
  return [
    h('h3', {}, 'Instances'),
    h('ul', { class: 'instances' }, worstFirst.slice(0, MOST_INSTANCES).map((i) => h('li', {},
      h('a', { class: 'name', href: linkTo({ table: 'instances', q: `service:${i.service}` }) }, i.service),
      h('span', { class: 'address' }, endpoint(i)),
      badge(i.state, i.why || i.state)))),
    all.length > MOST_INSTANCES && h('a', { href: linkTo({ table: 'instances', q: `member:${name}` }) }, `All ${count(all.length, 'instance')}`),
  ];
}
