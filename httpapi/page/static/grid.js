// A table of any length that builds only the rows in view. It is one stop for
// Tab; the arrows, Page Up, Page Down, Home and End move within it, and Enter opens a row.

import { fill, h } from './dom.js';

// Rows built beyond each edge, so that scrolling shows no gap.
const SPARE = 4;

export class Grid {
  #element;
  #head = h('div', { class: 'head', role: 'row', 'aria-rowindex': 1 });
  #window = h('div', { role: 'presentation' });
  #body = h('div', { class: 'rows', role: 'rowgroup' }, this.#window);
  #empty = h('p', { class: 'empty' });
  #rowHeight;
  #shown = { rows: [], columns: [] };
  // The key of the row that the keyboard is on.
  #cursor = null;

  constructor(element, { rowHeight, onOpen, onSort }) {
    this.#element = element;
    this.#rowHeight = rowHeight;
    element.tabIndex = 0;
    element.setAttribute('role', 'grid');
    element.style.setProperty('--row', `${rowHeight}px`);
    element.append(this.#head, this.#body, this.#empty);
    element.addEventListener('scroll', () => this.#draw());
    new ResizeObserver(() => this.#draw()).observe(element);
    element.addEventListener('focus', () => {
      if (element.matches(':focus-visible') && this.#cursorIndex() < 0) this.#moveTo(this.#topIndex());
    });
    element.addEventListener('keydown', (event) => event.target === element && this.#press(event, onOpen));
    this.#head.addEventListener('click', ({ target }) => target.closest('button') && onSort(target.closest('button').value));
    this.#body.addEventListener('click', ({ target }) => {
      const row = this.#shown.rows[target.closest('.row')?.dataset.index];
      if (!row || !getSelection().isCollapsed) return; // the user is copying text
      this.#cursor = row.key;
      onOpen(row);
    });
  }

  // Each row has a key, and each column a title, a class, a cell(row), and a by(row) if it sorts.
  // Without a sort, the heads are for screen readers only.
  show(shown) {
    const anchor = this.#element.scrollTop > 0 && this.#shown.rows[this.#topIndex()];
    const before = this.#topIndex();
    this.#shown = shown;
    this.#element.setAttribute('aria-label', shown.label);
    this.#element.setAttribute('aria-rowcount', shown.rows.length + 1);
    this.#body.style.height = `${shown.rows.length * this.#rowHeight}px`;
    // Rows that arrive above must not push away the ones being read.
    const after = anchor && shown.keepPlace ? shown.rows.findIndex((row) => row.key === anchor.key) : -1;
    if (after >= 0 && after !== before) this.#element.scrollTop += (after - before) * this.#rowHeight;
    fill(this.#head, shown.columns.map((column) => heading(column, shown.sort)));
    fill(this.#empty, shown.rows.length === 0 && shown.empty);
    this.#draw();
  }

  rewind() {
    this.#element.scrollTop = 0;
    this.#cursor = null;
  }

  #topIndex() {
    return Math.floor(this.#element.scrollTop / this.#rowHeight);
  }

  #rowsInView() {
    return Math.floor((this.#element.clientHeight - this.#head.offsetHeight) / this.#rowHeight);
  }

  #cursorIndex() {
    return this.#cursor === null ? -1 : this.#shown.rows.findIndex((row) => row.key === this.#cursor);
  }

  #draw() {
    const first = Math.max(0, this.#topIndex() - SPARE);
    const rows = this.#shown.rows.slice(first, this.#topIndex() + this.#rowsInView() + SPARE);
    this.#window.style.transform = `translateY(${first * this.#rowHeight}px)`;
    fill(this.#window, rows.map((row, i) => this.#row(row, first + i)));
    const current = this.#window.querySelector('.cursor');
    if (current) this.#element.setAttribute('aria-activedescendant', current.id);
    else this.#element.removeAttribute('aria-activedescendant');
  }

  #row(row, index) {
    return h('div', {
      id: `${this.#element.id}-${index}`,
      class: row.key === this.#cursor ? 'row cursor' : 'row',
      role: 'row',
      'data-index': index,
      'aria-rowindex': index + 2,
      'aria-selected': row.key === this.#shown.selected && 'true',
    }, this.#shown.columns.map((column) => h('div', { class: column.class, role: 'gridcell' }, column.cell(row))));
  }

  #press(event, onOpen) {
    if (event.altKey || event.ctrlKey || event.metaKey) return;
    const at = this.#cursorIndex();
    const page = this.#rowsInView();
    const to = { ArrowDown: at + 1, ArrowUp: at - 1, PageDown: at + page, PageUp: at - page, Home: 0, End: Infinity }[event.key];
    if (to !== undefined) this.#moveTo(to);
    else if (event.key === 'Enter' && at >= 0) onOpen(this.#shown.rows[at]);
    else return;
    event.preventDefault();
  }

  #moveTo(wanted) {
    const index = Math.max(0, Math.min(wanted, this.#shown.rows.length - 1));
    this.#cursor = this.#shown.rows[index]?.key ?? null;
    const top = index * this.#rowHeight;
    const lowest = top + this.#rowHeight + this.#head.offsetHeight - this.#element.clientHeight;
    this.#element.scrollTop = Math.min(top, Math.max(lowest, this.#element.scrollTop));
    this.#draw();
  }
}

function heading(column, sort) {
  const direction = sort?.title === column.title && (sort.reversed ? 'descending' : 'ascending');
  return h('div', { class: column.class, role: 'columnheader', 'aria-sort': direction },
    column.by ? h('button', { type: 'button', value: column.title }, column.title) : column.title);
}
