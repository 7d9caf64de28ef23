// What the page knows of the cluster: the feed's items applied in order, and
// the counts and rows that the views derive from them.

import { sortKey } from './format.js';

// A map that lists its values by key. It sorts only after a key came or went.
class Listing {
  #values = new Map();
  #order = null;

  get(key) {
    return this.#values.get(key);
  }

  put(value) {
    if (!this.#values.has(value.key)) this.#order = null;
    this.#values.set(value.key, value);
  }

  delete(key) {
    if (this.#values.delete(key)) this.#order = null;
  }

  deleteWhere(test) {
    for (const [key, value] of this.#values) if (test(value)) this.delete(key);
  }

  list() {
    this.#order ??= [...this.#values.values()].sort((a, b) => (a.order < b.order ? -1 : 1)).map((v) => v.key);
    return this.#order.map((key) => this.#values.get(key));
  }
}

export class Cluster {
  // Whether a snapshot has come.
  known = false;

  #members = new Listing();
  #instances = new Listing();
  #survey = null;

  member(name) {
    return this.#members.get(name);
  }

  apply({ type, member, instance, members, instances }) {
    this.#survey = null;
    if (type === 'snapshot') this.#replace(members, instances);
    else if (type === 'member.removed') this.#members.delete(member.name);
    else if (member) this.#members.put(memberRow(member));
    else if (instance?.reason === 'deregistered') this.#instances.delete(instanceKey(instance));
    else if (instance) this.#instances.put(instanceRow(instance));
  }

  // A snapshot has no unhealthy instances. The known ones stay until they are
  // read again, so that the cluster does not look well in between.
  #replace(members, instances) {
    this.known = true;
    this.#members = new Listing();
    this.#instances.deleteWhere((i) => i.healthy);
    for (const member of members) this.#members.put(memberRow(member));
    for (const instance of instances) this.#instances.put(instanceRow(instance));
  }

  // Replaces a service's unhealthy instances. On which are healthy, the stream has the last word.
  setUnhealthy(service, instances) {
    this.#survey = null;
    const rows = new Map(instances.map(instanceRow).map((row) => [row.key, row]));
    this.#instances.deleteWhere((i) => i.service === service && !i.healthy && !rows.has(i.key));
    for (const row of rows.values()) if (!this.#instances.get(row.key)?.healthy) this.#instances.put(row);
  }

  // The rows of the three tables, each with a state, and how many have each state.
  // The result is the same object until the cluster changes.
  survey() {
    if (this.#survey) return this.#survey;
    this.#instances.deleteWhere((i) => !i.healthy && !this.member(i.member));
    const members = this.#members.list();
    const instances = this.#instances.list();
    const services = new Map();
    for (const member of members) member.instances = [];
    for (const instance of instances) {
      const member = this.member(instance.member);
      member?.instances.push(instance);
      explain(instance, member);
      if (!services.has(instance.service)) services.set(instance.service, []);
      services.get(instance.service).push(instance);
    }
    const serviceRows = [...services].map(([name, list]) => serviceRow(name, list));
    this.#survey = {
      members,
      instances,
      services: serviceRows,
      counts: { members: countStates(members), instances: countStates(instances), services: countStates(serviceRows) },
    };
    return this.#survey;
  }
}

function countStates(rows) {
  const counts = {};
  for (const { state } of rows) counts[state] = (counts[state] ?? 0) + 1;
  return counts;
}

function memberRow(member) {
  let state = member.status;
  if (state === 'alive' && member.shaky) state = 'shaky';
  else if (state === 'alive' && member.draining) state = 'draining';
  return { ...member, key: member.name, order: sortKey(member.name), state, instances: [] };
}

function instanceKey({ service, member, id }) {
  return `${service} ${member} ${id}`;
}

function instanceRow(instance) {
  const key = instanceKey(instance);
  return { ...instance, key, order: sortKey(key), state: '', why: '' };
}

// The feed is silent while an instance stays unhealthy, so the reason that it
// came with may be out of date. Its member's present status is not.
function explain(instance, member) {
  const set = (state, why) => Object.assign(instance, { state, why });
  if (instance.healthy) set('healthy', '');
  else if (member.status === 'left') set('left', 'member left');
  else if (member.status === 'failed') set('unhealthy', 'member failed');
  else if (member.draining) set('draining', 'member draining');
  else set('unhealthy', instance.reason.startsWith('member ') ? 'check not passing' : instance.reason);
}

// Leaving and draining are meant, so they make no service degraded.
function serviceRow(name, instances) {
  const counts = countStates(instances);
  let state = counts.unhealthy ? 'degraded' : 'healthy';
  if (!counts.healthy) state = counts.left === instances.length ? 'left' : 'down';
  return { key: name, name, order: sortKey(name), instances, counts, state };
}
