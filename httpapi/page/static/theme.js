// The choice between light, dark and the system's colours, kept for the next visit.

import { byId } from './dom.js';

const KEY = 'swimd.theme';

// A browser that blocks cookies throws at any use of storage. The choice then lasts for one visit.
function stored(use) {
  try {
    return use(localStorage);
  } catch {
    return null;
  }
}

export function offerThemes(onChange) {
  const choice = byId('theme');
  const apply = () => (document.documentElement.dataset.theme = choice.value);
  choice.value = stored((storage) => storage.getItem(KEY)) ?? 'system';
  apply();
  choice.addEventListener('change', () => {
    stored((storage) => storage.setItem(KEY, choice.value));
    apply();
    onChange();
  });
  matchMedia('(prefers-color-scheme: dark)').addEventListener('change', onChange);
}
