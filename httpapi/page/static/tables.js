// The tabs, the search box, and the table that they choose.

import { TABLES } from './columns.js';
import { byId, fill, h } from './dom.js';
import { number } from './format.js';
import { Grid } from './grid.js';
import { adjust, goTo, linkTo, place } from './place.js';
import { matcher } from './search.js';

const WORST_FIRST = { title: 'Status', reversed: false };

export function shownTable() {
  return Object.hasOwn(TABLES, place('table')) ? place('table') : 'members';
}

export class Tables {
  #cluster;
  #search = byId('search');
  #sorts = {};
  // The rows on show, and what they were picked from and by.
  #picked = {};
  #grid = new Grid(byId('table'), {
    rowHeight: 36,
    onOpen: (row) => goTo(TABLES[shownTable()].opens(row)),
    onSort: (title) => this.#sortBy(title),
  });

  constructor(cluster) {
    this.#cluster = cluster;
    this.#search.addEventListener('input', () => adjust({ q: this.#search.value }));
    this.#search.addEventListener('keydown', (event) => {
      if (event.key !== 'ArrowDown' && event.key !== 'Enter') return;
      event.preventDefault();
      byId('table').focus();
    });
    document.addEventListener('keydown', (event) => {
      if (event.key !== '/' || event.ctrlKey || event.metaKey || event.target === this.#search) return;
      event.preventDefault();
      this.#search.focus();
      this.#search.select();
    });
  }

  draw() {
    const survey = this.#cluster.survey();
    const table = shownTable();
    const query = place('q');
    const { title, columns, none } = TABLES[table];
    const sort = this.#sorts[table] ?? WORST_FIRST;
    const rows = this.#pick(survey, table, query, sort);
    if (this.#search.value !== query) this.#search.value = query;
    fill(byId('tabs'), Object.entries(TABLES).map(([key, tab]) =>
      h('a', { href: linkTo({ table: key, q: '' }), 'aria-current': key === table && 'true' }, tab.title, h('span', {}, number(survey[key].length)))));
    fill(byId('matches'), query && `${number(rows.length)} found`);
    this.#grid.show({
      label: title,
      columns,
      rows,
      sort,
      selected: table === 'members' && place('member'),
      empty: query ? `No ${table} match “${query}”.` : none,
    });
  }

  #pick(survey, table, query, sort) {
    const last = this.#picked;
    const sameView = table === last.table && query === last.query && sort === last.sort;
    if (sameView && survey === last.survey) return last.rows;
    if (!sameView) this.#grid.rewind();
    // On a narrow screen, the link that chose these rows may be far from them.
    if (!sameView && last.table && document.activeElement !== this.#search) byId('tables').scrollIntoView({ block: 'nearest' });
    const { by } = TABLES[table].columns.find((column) => column.title === sort.title);
    const sign = sort.reversed ? -1 : 1;
    // The survey is in order of name, which the sort keeps among equals.
    const rows = survey[table]
      .filter(matcher(table, query))
      .map((row) => ({ row, value: by(row) }))
      .sort((a, b) => sign * ((a.value > b.value) - (a.value < b.value)))
      .map(({ row }) => row);
    this.#picked = { survey, table, query, sort, rows };
    return rows;
  }

  #sortBy(title) {
    const sort = this.#sorts[shownTable()] ?? WORST_FIRST;
    this.#sorts[shownTable()] = { title, reversed: sort.title === title && !sort.reversed };
    this.draw();
  }
}
