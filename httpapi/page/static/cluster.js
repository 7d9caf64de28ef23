// What the page knows of the cluster: the feed's items, applied in order.

import { Listing } from './listing.js';
import { memberReason, takeSurvey } from './survey.js';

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

  // The result is the same object until the cluster changes.
  survey() {
    if (this.#survey) return this.#survey;
    this.#instances.deleteWhere((i) => !i.healthy && !this.member(i.member));
    this.#survey = takeSurvey(this.#members.list(), this.#instances.list(), (name) => this.member(name));
    return this.#survey;
  }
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
