// Draws thousands of members on a canvas, as large as will fit, and finds the one under the pointer.

import { arrange, locate, runs } from './cells.js';
import { fill, h } from './dom.js';
import { printable } from './format.js';
import { STATES, badge, sourceChip } from './marks.js';
import { goTo } from './place.js';

const UNMATCHED_ALPHA = 0.18;
// While no more than this many are in trouble, each is drawn over its neighbours, at a size that cannot be missed.
const [MOST_FLAGS, FLAG_SIZE] = [60, 18];

export class Dots {
  #canvas;
  #layout = arrange([], 0, 1);
  #flags = [];

  constructor(canvas, tip) {
    this.#canvas = canvas;
    canvas.addEventListener('pointermove', (event) => showTip(tip, this.#memberAt(event), event));
    canvas.addEventListener('pointerleave', () => (tip.hidden = true));
    canvas.addEventListener('click', (event) => this.#memberAt(event) && goTo({ member: this.#memberAt(event).name }));
  }

  draw(groups, cssWidth, matches, selected) {
    // All that follows is in the screen's own pixels, so that marks are sharp.
    const scale = devicePixelRatio;
    const canvas = this.#canvas;
    const width = Math.floor(cssWidth * scale);
    this.#layout = arrange(groups, width, scale);
    const { cell, columns, margin, bands, height } = this.#layout;
    if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
    canvas.style.height = `${height / scale}px`;

    const pen = canvas.getContext('2d');
    const colour = palette(canvas);
    const sprites = new Map();
    pen.clearRect(0, 0, width, height);
    for (const band of bands) {
      if (band.title) drawTitle(pen, band, margin, colour, scale);
      pen.translate(margin, band.top);
      // A run of like members in a row is one fill with a pattern, which costs about as much as one mark.
      for (const { start, length, state, matched } of runs(band.members, columns, matches)) {
        if (!sprites.has(state)) sprites.set(state, pen.createPattern(sprite(state, cell, colour), 'repeat'));
        pen.globalAlpha = matched ? 1 : UNMATCHED_ALPHA;
        pen.fillStyle = sprites.get(state);
        pen.fillRect((start % columns) * cell, Math.floor(start / columns) * cell, length * cell, cell);
      }
      pen.globalAlpha = 1;
      pen.resetTransform();
    }
    this.#flags = cell < FLAG_SIZE * scale ? locate(this.#layout, (m) => inTrouble(m) && matches(m)) : [];
    if (this.#flags.length > MOST_FLAGS) this.#flags = [];
    for (const flag of this.#flags) drawFlag(pen, flag, FLAG_SIZE * scale, colour);
    for (const { x, y } of locate(this.#layout, (m) => m.name === selected)) {
      Object.assign(pen, { strokeStyle: colour('text'), lineWidth: 2 * scale });
      pen.stroke(circle(x, y, Math.max(cell, FLAG_SIZE * scale) / 2));
    }
  }

  #memberAt({ offsetX, offsetY }) {
    const { cell, columns, margin, bands } = this.#layout;
    const [x, y] = [offsetX * devicePixelRatio, offsetY * devicePixelRatio];
    const flag = this.#flags.findLast((f) => Math.hypot(f.x - x, f.y - y) <= (FLAG_SIZE * devicePixelRatio) / 2);
    if (flag) return flag.member;
    const band = bands.findLast(({ top }) => top <= y);
    const column = Math.floor((x - margin) / cell);
    return column >= 0 && column < columns ? band?.members[Math.floor((y - band.top) / cell) * columns + column] : undefined;
  }
}

function inTrouble({ state }) {
  return STATES[state].tone === 'bad' || STATES[state].tone === 'warn';
}

// Well members are drawn smaller than the rest, so that one failure among thousands stands out.
function sprite(state, cell, colour) {
  const { shape, tone } = STATES[state];
  const canvas = new OffscreenCanvas(cell, cell);
  const pen = canvas.getContext('2d');
  const size = cell * (tone === 'good' ? 0.85 : 1);
  pen.setTransform(size / 12, 0, 0, size / 12, (cell - size) / 2, (cell - size) / 2);
  pen.fillStyle = colour(tone === 'good' ? 'calm' : `${tone}-mark`);
  pen.fill(new Path2D(shape));
  return canvas;
}

function drawFlag(pen, { member, x, y }, size, colour) {
  pen.fillStyle = colour('card');
  pen.fill(circle(x, y, size * 0.6));
  const inner = Math.round(size * 0.75);
  pen.drawImage(sprite(member.state, inner, colour), Math.round(x - inner / 2), Math.round(y - inner / 2));
}

function circle(x, y, radius) {
  const path = new Path2D();
  path.arc(x, y, radius, 0, 2 * Math.PI);
  return path;
}

function drawTitle(pen, { title, note, top }, x, colour, scale) {
  const family = getComputedStyle(pen.canvas).fontFamily;
  const text = `${printable(title).slice(0, 60)}  `;
  Object.assign(pen, { font: `600 ${12 * scale}px ${family}`, fillStyle: colour('text') });
  pen.fillText(text, x, top - 5 * scale);
  const noteX = x + pen.measureText(text).width;
  Object.assign(pen, { font: `${12 * scale}px ${family}`, fillStyle: colour('faint') });
  pen.fillText(note, noteX, top - 5 * scale);
}

// Looks colours up in theme.css, which registers them so that they come back resolved.
function palette(element) {
  const style = getComputedStyle(element);
  return (name) => style.getPropertyValue(`--${name}`);
}

function showTip(tip, member, { target, clientX, clientY }) {
  tip.hidden = !member;
  target.classList.toggle('pointing', Boolean(member));
  if (!member) return;
  fill(tip, h('bdi', { class: 'name' }, member.name), badge(member.state), sourceChip(member));
  tip.style.left = `${Math.max(0, Math.min(clientX + 12, document.documentElement.clientWidth - tip.offsetWidth - 8))}px`;
  tip.style.top = `${clientY + 16}px`;
}
