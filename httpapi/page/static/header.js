// The top line: whose view this is, and whether it is current.

import { byId, fill, h } from './dom.js';
import { badge } from './marks.js';
import { linkTo } from './place.js';

const LOOKS = {
  live: ['alive', 'Live'],
  connecting: ['left', 'Connecting'],
  asleep: ['left', 'Asleep'],
  waiting: ['suspect', 'Waiting'],
  disconnected: ['failed', 'Disconnected'],
};

export function drawHeader({ state, self }) {
  document.body.dataset.connection = state;
  fill(byId('connection'), badge(...LOOKS[state]));
  fill(byId('whose'), self && [
    'Cluster ', h('bdi', {}, self.cluster),
    ', seen from ', h('a', { href: linkTo({ member: self.name }), title: `swimd ${self.version}` }, self.name),
  ]);
}
