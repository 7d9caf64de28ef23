// Keeps the one stream open, and knows whether what it brought is current.
//
// The stream's keep-alives are 15 s apart, so for that long a frozen agent or a cut
// cable would pass for a quiet cluster. Reading the agent's status tells them apart.

import { Refusal, agentNow, get } from './api.js';
import { Stream } from './stream.js';

const STATUS_MS = 2000;
const RETRY_MS = 1000;

export class Connection {
  // One of connecting, waiting (for the agent to join), live, disconnected and asleep.
  state = 'asleep';
  // The latest answer to GET /v1/self, and when it came.
  self = null;
  heardAt = 0;
  // Why the agent turns the page away, if it does.
  refusal = '';

  #listener;
  #stream = null;
  // The latest stream beside which the status was read too.
  #answered = null;
  #timer = 0;
  #cursor = '';

  constructor(listener) {
    this.#listener = listener;
  }

  start() {
    this.stop();
    this.#enter('connecting');
    this.#open();
  }

  stop() {
    this.#close();
    this.#enter('asleep');
  }

  // A cursor that the agent cannot resume from, as after its restart, brings a new snapshot.
  #open() {
    this.#stream = new Stream(this.#cursor, {
      onOpen: () => this.#settle(),
      onItem: (item) => {
        this.#cursor = item.cursor;
        this.#listener.onItem(item);
        this.#settle();
      },
      onEnd: () => this.#retry(),
    });
    this.#readStatus(this.#stream);
  }

  async #readStatus(stream) {
    const answer = await get('v1/self').catch((error) => error);
    if (answer instanceof Refusal) {
      this.refusal = answer.message;
      this.#listener.onChange();
    }
    if (stream !== this.#stream) return;
    if (answer instanceof Error) return this.#retry();
    this.self = answer;
    this.heardAt = agentNow();
    this.refusal = '';
    this.#answered = stream;
    this.#settle();
    if (this.state === 'live') this.#listener.onStatus();
    else this.#listener.onChange();
    this.#timer = setTimeout(() => this.#readStatus(stream), answer.ready ? STATUS_MS : RETRY_MS);
  }

  #settle() {
    if (this.#answered !== this.#stream || !this.#stream.open) return;
    if (!this.self.ready) this.#enter('waiting');
    else if (this.#cursor) this.#enter('live');
  }

  #retry() {
    this.#close();
    this.#enter('disconnected');
    this.#timer = setTimeout(() => this.#open(), RETRY_MS);
  }

  #close() {
    clearTimeout(this.#timer);
    this.#stream?.close();
    this.#stream = null;
  }

  #enter(state) {
    if (state === this.state) return;
    this.state = state;
    this.#listener.onChange();
  }
}
