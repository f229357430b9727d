// Hold what the person chose in a view, such as an unfolded list, apart from the elements that a redraw replaces.

const states = new Map();

/** Return the same object for a key each time. It starts afresh from `initial` when `about` changes. */
export function viewState(key, initial, about = "") {
  if (states.get(key)?.about !== about) states.set(key, { about, state: initial });
  return states.get(key).state;
}
