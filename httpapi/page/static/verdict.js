// Says at a glance whether the cluster is well, and links to whatever is not.

import { byId, fill, h, svg } from './dom.js';
import { clock, count, number, some } from './format.js';
import { STATES, mark } from './marks.js';
import { linkTo } from './place.js';

// What is worth a mention, worst first: [table, state, noun, the rest of the phrase].
const NOTABLE = [
  ['services', 'down', 'service', 'with no healthy instance'],
  ['members', 'failed', 'member', 'failed'],
  ['instances', 'unhealthy', 'instance', 'unhealthy'],
  ['members', 'suspect', 'member', 'suspect'],
  ['members', 'shaky', 'member', 'losing packets or pausing'],
  ['members', 'draining', 'member', 'draining'],
];

// Strokes in a 24 by 24 box.
const ICONS = {
  good: 'M6.5 12.5l3.7 3.7 7.3-8',
  warn: 'M12 6.5v7M12 17.5v.01',
  bad: 'M7.5 7.5l9 9M16.5 7.5l-9 9',
  idle: 'M6.5 12h.01M12 12h.01M17.5 12h.01',
  lost: 'M7 12h10',
};

export function drawVerdict(connection, cluster, unhealthy) {
  const survey = cluster.survey();
  const problems = connection.self?.problems ?? [];
  const { tone, headline, lines } = doubt(connection, cluster) ?? judge(survey, connection.self, unhealthy.known);
  byId('verdict').dataset.tone = tone;
  fill(byId('verdict-mark'), svg('svg', { viewBox: '0 0 24 24', 'aria-hidden': 'true' }, svg('path', { d: ICONS[tone] })));
  fill(byId('headline'), headline);
  fill(byId('findings'), lines.map((line) => h('li', {}, line)));
  fill(byId('problems'), problems.map((problem) => h('li', {}, mark('degraded'), h('span', {}, h('b', {}, connection.self.name), `: ${problem}`))));
  fill(byId('totals'), cluster.known && unhealthy.known && totals(survey));
  document.title = connection.state === 'asleep' ? 'swimd' : `${headline} · swimd`;
}

// The verdict when the page cannot vouch for what it holds, or else null.
function doubt({ state, self, heardAt, refusal }, cluster) {
  const name = self?.name ?? 'the agent';
  if (state === 'disconnected') {
    const lastSeen = cluster.known && heardAt > 0 ? `This is the cluster as it was at ${clock(heardAt)}. ` : '';
    return { tone: 'lost', headline: `Disconnected from ${name}`, lines: [`${lastSeen}Reconnecting…`, refusal].filter(Boolean) };
  }
  if (state === 'waiting') {
    return { tone: 'warn', headline: `${name} has not joined its cluster yet`, lines: ['It keeps trying, and the page fills in when it has.'] };
  }
  if (state !== 'live') return { tone: 'idle', headline: 'Connecting…', lines: [`Reading the cluster from ${name}.`] };
  return null;
}

function judge(survey, { name, problems }, complete) {
  const { members, services, instances } = survey.counts;
  const lines = NOTABLE.filter(([table, state]) => survey.counts[table][state]).map((notable) => finding(survey, ...notable));
  if (problems.length > 0) lines.push(`${name} reports ${count(problems.length, 'problem')}`);
  if (services.down) return { tone: 'bad', headline: services.down === 1 ? 'A service is down' : 'Services are down', lines };
  if (members.failed) return { tone: 'bad', headline: members.failed === 1 ? 'A member has failed' : 'Members have failed', lines };
  if (instances.unhealthy || members.suspect || members.shaky || problems.length > 0) return { tone: 'warn', headline: 'Needs attention', lines };
  if (!complete) return { tone: 'idle', headline: 'Checking…', lines: ['Reading which instances are unhealthy.'] };
  return { tone: 'good', headline: 'All is well', lines: lines.length > 0 ? lines : ['No failed member, no unhealthy instance, and no problem at this agent.'] };
}

function finding(survey, table, state, noun, rest) {
  const n = survey.counts[table][state];
  const names = n <= 3 && table !== 'instances' && some(survey[table].filter((row) => row.state === state).map((row) => row.name));
  return h('a', { class: `finding ${STATES[state].tone}`, href: linkTo({ table, q: `is:${state}` }) },
    mark(state), h('span', {}, `${count(n, noun)} ${rest}`, names && `: ${names}`));
}

// What has left is in neither figure: nobody expects it to be there.
function totals(survey) {
  const total = (label, table, missing) => {
    const counts = survey.counts[table];
    const all = survey[table].length - (counts.left ?? 0);
    const well = missing.reduce((n, state) => n - (counts[state] ?? 0), all);
    return h('div', {}, h('dt', {}, label), h('dd', {}, h('b', {}, number(well)), ` / ${number(all)}`));
  };
  return [
    total('Members live', 'members', ['failed']),
    total('Services up', 'services', ['down']),
    total('Instances healthy', 'instances', ['unhealthy', 'draining']),
  ];
}
