// Fills in what the feed leaves out. It follows the instances that are in
// answers, so it never mentions one that starts unhealthy, or is removed while
// unhealthy. The agent's counts show which services those belong to.

import { get } from './api.js';

// One unhealthy instance can replace another and leave the counts as they were.
const REREAD_MS = 30_000;

const NONE = { instances: 0, healthy: 0 };
const unhealthyIn = ({ instances, healthy }) => instances - healthy;

export class Unhealthy {
  // Whether they have been read at least once. Until then, nobody may say that all is well.
  known = false;

  #cluster;
  #onChange;
  #busy = false;
  #readAt = new Map();
  #start = Date.now();

  constructor(cluster, onChange) {
    this.#cluster = cluster;
    this.#onChange = onChange;
  }

  notice(item) {
    if (item.type === 'snapshot') this.refresh();
  }

  async refresh() {
    if (this.#busy) return;
    this.#busy = true;
    const services = await get('v1/services').catch(() => null);
    if (services && (await this.#read(this.#outOfDate(services)))) this.known = true;
    this.#busy = false;
    this.#onChange();
  }

  // The services whose counts differ from the page's, and the one most overdue.
  #outOfDate(services) {
    const theirs = new Map(services.map((s) => [s.name, s]));
    const ours = new Map(this.#cluster.survey().services.map((s) => [s.name, { instances: s.instances.length, healthy: s.counts.healthy ?? 0 }]));
    const differing = [...new Set([...theirs.keys(), ...ours.keys()])].filter((name) => {
      const [a, b] = [theirs.get(name) ?? NONE, ours.get(name) ?? NONE];
      // If the healthy counts differ too, changes are on their way, and may explain the rest.
      return unhealthyIn(a) !== unhealthyIn(b) && (a.healthy === b.healthy || !this.known);
    });
    const readAt = (name) => this.#readAt.get(name) ?? this.#start;
    const overdue = services.filter((s) => unhealthyIn(s) > 0 && Date.now() - readAt(s.name) > REREAD_MS).map((s) => s.name);
    return new Set([...differing, ...overdue.sort((a, b) => readAt(a) - readAt(b)).slice(0, 1)]);
  }

  // Reports whether all could be read. If not, the next refresh tries again.
  async #read(names) {
    const { changes } = this.#cluster;
    const lists = new Map();
    for (const name of names) {
      const instances = await get(`v1/services/${encodeURIComponent(name)}?all=true`).catch(() => null);
      if (!instances) break;
      lists.set(name, instances.filter((i) => !i.healthy));
      this.#readAt.set(name, Date.now());
    }
    if (lists.size > 0) this.#cluster.setUnhealthy(new Set(lists.keys()), [...lists.values()].flat(), changes);
    return lists.size === names.size;
  }
}
