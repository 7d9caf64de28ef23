// What the user is looking at. It lives in the address's fragment, so a view
// can be bookmarked or sent to someone, and Back works.

const listeners = [];
let params = new URLSearchParams(location.hash.slice(1));

// The keys are table, q (the search), group and member.
export function place(key) {
  return params.get(key) ?? '';
}

// The address of this place with some keys changed. An empty value removes one.
export function linkTo(changes) {
  const next = new URLSearchParams(params);
  for (const [key, value] of Object.entries(changes)) {
    if (value) next.set(key, value);
    else next.delete(key);
  }
  return `#${next}`;
}

export function goTo(changes) {
  history.pushState(null, '', linkTo(changes));
  changed();
}

// As goTo, but leaves no step for Back.
export function adjust(changes) {
  history.replaceState(null, '', linkTo(changes));
  changed();
}

export function onPlaceChange(listener) {
  listeners.push(listener);
}

function changed() {
  params = new URLSearchParams(location.hash.slice(1));
  for (const listener of listeners) listener();
}

addEventListener('hashchange', changed);
