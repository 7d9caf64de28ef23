// Fills in what the feed leaves out. It follows the instances that are in
// answers, so it never mentions one that starts unhealthy, or is removed while
// unhealthy. The agent's counts show which services those belong to.

import { get } from './api.js';

// One unhealthy instance can replace another and leave the counts as they were.
const REREAD_MS = 30_000;

export class Unhealthy {
  // Whether they have been read at least once. Until then, nobody may say that all is well.
  known = false;

  #cluster;
  #onChange;
  #busy = false;
  #readAt = new Map();

  constructor(cluster, onChange) {
    this.#cluster = cluster;
    this.#onChange = onChange;
  }

  notice(item) {
    if (item.type !== 'snapshot') return;
    this.#readAt.clear();
    this.refresh();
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
    const theirs = new Map(services.map((s) => [s.name, s.instances - s.healthy]));
    const ours = new Map(this.#cluster.survey().services.map((s) => [s.name, s.instances.length - (s.counts.healthy ?? 0)]));
    const names = [...new Set([...theirs.keys(), ...ours.keys()])];
    const differing = names.filter((name) => (theirs.get(name) ?? 0) !== (ours.get(name) ?? 0));
    const readAt = (name) => this.#readAt.get(name) ?? 0;
    const overdue = names.filter((name) => theirs.get(name) > 0 && Date.now() - readAt(name) > REREAD_MS);
    return new Set([...differing, ...overdue.sort((a, b) => readAt(a) - readAt(b)).slice(0, 1)]);
  }

  // Reports whether all could be read. If not, the next refresh tries again.
  async #read(names) {
    for (const name of names) {
      const instances = await get(`v1/services/${encodeURIComponent(name)}?all=true`).catch(() => null);
      if (!instances) return false;
      this.#readAt.set(name, Date.now());
      this.#cluster.setUnhealthy(name, instances.filter((i) => !i.healthy));
      this.#onChange();
    }
    return true;
  }
}
