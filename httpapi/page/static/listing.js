// A map that lists its rows in order of key. It sorts only after a key came or
// went, and then a list that is nearly in order, which takes one pass.

import { sortKey } from './format.js';

export class Listing {
  // A slot is {order, row}. Once its row is null, it waits in #sorted to be swept.
  #slots = new Map();
  #sorted = [];
  #tidy = true;

  get(key) {
    return this.#slots.get(key)?.row;
  }

  // Takes a row with a key, and gives it the order by which it is listed.
  put(row) {
    let slot = this.#slots.get(row.key);
    if (!slot) {
      slot = { order: sortKey(row.key), row };
      this.#slots.set(row.key, slot);
      this.#sorted.push(slot);
      this.#tidy = false;
    }
    slot.row = row;
    row.order = slot.order;
  }

  delete(key) {
    if (!this.#slots.has(key)) return;
    this.#slots.get(key).row = null;
    this.#slots.delete(key);
    this.#tidy = false;
  }

  deleteWhere(test) {
    for (const { row } of this.#sorted) if (row && test(row)) this.delete(row.key);
  }

  list() {
    if (!this.#tidy) this.#sorted = this.#sorted.filter(({ row }) => row).sort((a, b) => (a.order < b.order ? -1 : 1));
    this.#tidy = true;
    return this.#sorted.map(({ row }) => row);
  }
}
