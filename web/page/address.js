// The address holds the view and its settings, as in `#timeline?span=30`.

/** @typedef {Record<string, string | number | null | undefined>} Settings */

/** Each view comes back as it was left. @type {Map<string, Settings>} */
const left = new Map();

export function current() {
  const [view = "", query] = location.hash.slice(1).split(/\?(.*)/);
  return { view, settings: Object.fromEntries(new URLSearchParams(query)) };
}

/**
 * Gives the address of a view, on the same bench unless `settings` name another.
 * @param {string} view
 * @param {Settings} settings
 */
export function link(view, settings = lastSettings(view)) {
  const { bench, history } = current().settings;
  // A run's id means something only in its own history, which is the bench's or its lab's.
  const isOfRuns = settings.run || settings.show;
  const all = Object.entries({ bench, history: isOfRuns ? history : null, ...settings });
  const given = all.flatMap(([name, value]) => (`${value ?? ""}` ? [[name, String(value)]] : []));
  const query = String(new URLSearchParams(given)).replaceAll("%2F", "/").replaceAll("%2C", ",");
  return `#${view}${query && `?${query}`}`;
}

/** @param {string} view */
export const lastSettings = (view) => left.get(view) ?? {};

let pending = 0;

/**
 * Puts the view's settings in the address, with no step in the browser's history.
 * @param {string} view
 * @param {Settings} settings
 */
export function remember(view, settings) {
  left.set(view, { history: current().settings.history, ...settings });
  const before = location.hash;
  clearTimeout(pending);
  // Browsers refuse an address that changes as often as a pointer moves.
  pending = setTimeout(() => {
    if (location.hash === before) history.replaceState(null, "", link(view, settings));
  }, 100);
}
