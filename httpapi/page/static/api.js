// Reads the agent's API. Paths are relative, so a proxy may serve the page under a prefix.

const PATIENCE_MS = 5000;

// An error that the agent itself gave, with the sentence that explains it.
export class Refusal extends Error {}

let skew = 0;

// The time by the agent's clock, which stamps everything that the page shows.
export function agentNow() {
  return Date.now() + skew;
}

export async function get(path) {
  const response = await fetch(path, { cache: 'no-store', signal: AbortSignal.timeout(PATIENCE_MS) });
  if (response.headers.get('Content-Type') === 'application/problem+json') {
    throw new Refusal((await response.json()).detail);
  }
  if (!response.ok) throw new Error(response.statusText);
  // The header has whole seconds, so a small difference says nothing.
  const difference = Date.parse(response.headers.get('Date')) - Date.now();
  skew = Math.abs(difference) > 3000 ? difference : 0;
  return response.json();
}
