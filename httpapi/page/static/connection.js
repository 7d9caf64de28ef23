// Keeps the one stream open, and knows whether what it brought is current.
//
// A script never sees the stream's keep-alives, so a frozen agent or a cut cable
// would pass for a quiet cluster. Reading the agent's status tells them apart.

import { Refusal, agentNow, get } from './api.js';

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
    const stream = new EventSource(`v1/events?since=${encodeURIComponent(this.#cursor)}`);
    this.#stream = stream;
    stream.onmessage = (message) => {
      this.#cursor = message.lastEventId;
      this.#listener.onItem(JSON.parse(message.data));
      this.#settle();
    };
    stream.onopen = () => this.#settle();
    // EventSource's own retries end for good at an error status, such as a proxy's 502.
    stream.onerror = () => this.#retry();
    this.#readStatus(stream);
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
    if (this.#answered !== this.#stream || this.#stream.readyState !== EventSource.OPEN) return;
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
