// What the page knows of the cluster: the feed's items applied in order, and
// the counts and rows that the views derive from them.

import { sortKey } from './format.js';
import { Listing } from './listing.js';

export class Cluster {
  // Whether a snapshot has come.
  known = false;
  // How many items have been applied.
  changes = 0;

  #members = new Listing();
  #instances = new Listing();
  #survey = null;

  member(name) {
    return this.#members.get(name);
  }

  apply({ type, member, instance, members, instances }) {
    this.#survey = null;
    this.changes++;
    if (type === 'snapshot') this.#replace(members, instances);
    else if (type === 'member.removed') this.#members.delete(member.name);
    else if (member) this.#members.put(memberRow(member));
    else if (instance?.reason === 'deregistered') this.#instances.delete(instanceKey(instance));
    else if (instance) this.#instances.put(instanceRow(instance, this.changes));
  }

  // A snapshot has no unhealthy instances. Those known or bound to be unhealthy
  // stay until they are read again, so that the cluster does not look well in between.
  #replace(members, instances) {
    this.known = true;
    const stale = new Set([...this.#members.list(), ...this.#instances.list()]);
    for (const member of members) this.#members.put(memberRow(member));
    for (const instance of instances) this.#instances.put(instanceRow(instance, this.changes));
    this.#members.deleteWhere((m) => stale.has(m));
    for (const instance of this.#instances.list()) {
      if (!instance.healthy || !stale.has(instance)) continue;
      if (memberReason(this.member(instance.member))) instance.healthy = false;
      else this.#instances.delete(instance.key);
    }
  }

  // Replaces the unhealthy instances of a set of services with those that were
  // asked for after so many changes. What the stream has said since then stands.
  setUnhealthy(services, instances, changes) {
    this.#survey = null;
    const rows = new Map(instances.map((instance) => [instanceKey(instance), instanceRow(instance, changes)]));
    const outdated = (row) => !row.healthy && row.changes <= changes;
    this.#instances.deleteWhere((i) => services.has(i.service) && outdated(i) && !rows.has(i.key));
    for (const [key, row] of rows) if (outdated(this.#instances.get(key) ?? row)) this.#instances.put(row);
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

// The API's objects become rows in place: copying 20,000 of them would drop frames.
function memberRow(member) {
  let state = member.status;
  if (state === 'alive' && member.shaky) state = 'shaky';
  else if (state === 'alive' && member.draining) state = 'draining';
  return Object.assign(member, { key: member.name, state, instances: [] });
}

function instanceKey({ service, member, id }) {
  return `${service} ${member} ${id}`;
}

function instanceRow(instance, changes) {
  return Object.assign(instance, { key: instanceKey(instance), changes, state: '', why: '' });
}

// Why none of a member's instances is healthy, if that is so.
function memberReason(member) {
  if (member?.status === 'failed') return 'member failed';
  if (member?.status === 'left') return 'member left';
  return member?.draining ? 'member draining' : '';
}

const STATE_OF_REASON = { '': 'healthy', 'member left': 'left', 'member draining': 'draining' };

// The feed is silent while an instance stays unhealthy, so the reason that it
// came with may be out of date. Its member's present status is not.
function explain(instance, member) {
  instance.why = instance.healthy ? '' : memberReason(member) || 'check not passing';
  instance.state = STATE_OF_REASON[instance.why] ?? 'unhealthy';
}

// Leaving and draining are meant, so they make no service degraded.
function serviceRow(name, instances) {
  const counts = countStates(instances);
  let state = counts.unhealthy ? 'degraded' : 'healthy';
  if (!counts.healthy) state = counts.left === instances.length ? 'left' : 'down';
  return { key: name, name, order: sortKey(name), instances, counts, state };
}
