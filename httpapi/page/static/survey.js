// Derives what the views show: the rows of the three tables, each with a state, and how many have each state.

import { sortKey } from './format.js';

// Also gives each member its instances, and each instance its state.
export function takeSurvey(members, instances, memberNamed) {
  for (const member of members) member.instances = [];
  for (const instance of instances) {
    const member = memberNamed(instance.member);
    member?.instances.push(instance);
    explain(instance, member);
  }
  const services = [...Map.groupBy(instances, (i) => i.service)].map(([name, list]) => serviceRow(name, list));
  const counts = { members: countStates(members), instances: countStates(instances), services: countStates(services) };
  return { members, instances, services, counts };
}

function countStates(rows) {
  const counts = {};
  for (const { state } of rows) counts[state] = (counts[state] ?? 0) + 1;
  return counts;
}

// Why none of a member's instances is healthy, if that is so.
export function memberReason(member) {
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
