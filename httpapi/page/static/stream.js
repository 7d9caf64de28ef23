// Reads the feed, and hands on its items in slices, so that a burst never holds up a frame.
//
// EventSource will not do: it delivers all that has arrived in one go, and its own
// retries end for good at an error status, such as a proxy's 502.

const SLICE_MS = 8;

export class Stream {
  // Whether the agent has accepted it.
  open = false;

  #closer = new AbortController();

  // Calls onOpen, then onItem for each item, and onEnd if the stream ends before it is closed.
  constructor(cursor, { onOpen, onItem, onEnd }) {
    this.#read(cursor, onOpen, onItem).finally(() => this.#closer.signal.aborted || onEnd());
  }

  close() {
    this.#closer.abort();
  }

  async #read(cursor, onOpen, onItem) {
    const { signal } = this.#closer;
    const options = { headers: { Accept: 'application/x-ndjson' }, cache: 'no-store', signal };
    const response = await fetch(`v1/events?since=${encodeURIComponent(cursor)}`, options).catch(() => null);
    if (response?.headers.get('Content-Type') !== 'application/x-ndjson') return;
    this.open = true;
    onOpen();
    let sliceEnd = 0;
    for await (const lines of linesOf(response.body)) {
      for (const line of lines) {
        if (performance.now() > sliceEnd) {
          await new Promise((resume) => setTimeout(resume));
          sliceEnd = performance.now() + SLICE_MS;
        }
        if (signal.aborted) return;
        onItem(JSON.parse(line));
      }
    }
  }
}

// Yields the whole lines of each piece that arrives, until the body ends or breaks.
async function* linesOf(body) {
  const reader = body.pipeThrough(new TextDecoderStream()).getReader();
  for (let unfinished = ''; ; ) {
    const { value } = await reader.read().catch(() => ({}));
    if (value === undefined) return;
    const lines = value.split('\n');
    lines[0] = unfinished + lines[0];
    unfinished = lines.pop();
    yield lines;
  }
}
