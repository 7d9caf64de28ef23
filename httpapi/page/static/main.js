// Joins the parts. Data flows one way: the connection updates the cluster, the
// user updates the place, and each view draws itself from the two.

import { Cluster } from './cluster.js';
import { Connection } from './connection.js';
import { Detail } from './detail.js';
import { Feed } from './feed.js';
import { drawHeader } from './header.js';
import { Picture } from './picture.js';
import { onPlaceChange } from './place.js';
import { Tables } from './tables.js';
import { offerThemes } from './theme.js';
import { Unhealthy } from './unhealthy.js';
import { drawVerdict } from './verdict.js';

// A burst of changes is drawn ten times a second, however many it holds. Where a
// drawing is slow, the pause is a multiple of its time, so that the burst itself gets through.
const [SHORTEST_PAUSE_MS, LONGEST_PAUSE_MS] = [100, 1000];
const PAUSE_PER_DRAWING = 10;

const cluster = new Cluster();
const unhealthy = new Unhealthy(cluster, drawSoon);
const feed = new Feed();
const detail = new Detail(cluster, drawSoon);
const views = [detail, new Picture(cluster), new Tables(cluster), feed];

const connection = new Connection({
  onItem(item) {
    cluster.apply(item);
    feed.add(item);
    unhealthy.notice(item);
    detail.notice(item);
    drawSoon();
  },
  onStatus() {
    unhealthy.refresh();
    detail.refresh();
    drawSoon();
  },
  onChange: drawSoon,
});

let due = false;
let restUntil = 0;

function draw() {
  due = false;
  const start = performance.now();
  drawHeader(connection);
  drawVerdict(connection, cluster, unhealthy);
  for (const view of views) view.draw();
  const pause = PAUSE_PER_DRAWING * (performance.now() - start);
  restUntil = start + Math.min(Math.max(pause, SHORTEST_PAUSE_MS), LONGEST_PAUSE_MS);
}

function drawSoon() {
  if (due) return;
  due = true;
  setTimeout(() => requestAnimationFrame(draw), restUntil - performance.now());
}

// A browser allows six connections to an agent, over all its tabs, so a hidden
// tab gives up its own. It catches up from its cursor when it is shown again.
function followVisibility() {
  if (document.hidden) connection.stop();
  else connection.start();
  draw();
}

offerThemes(draw);
onPlaceChange(draw);
addEventListener('resize', drawSoon);
document.addEventListener('visibilitychange', followVisibility);
followVisibility();
