// The one review that this browser keeps for this server, which all its tabs share.

const VERSION = 1; // of what is kept; a change of its shape needs an upgrade below
const otherTabs = new BroadcastChannel("review");
const result = (request) =>
  new Promise((resolve, reject) => {
    request.onsuccess = () => resolve(request.result);
    request.onerror = () => reject(request.error);
  });

let database;

async function transaction(mode) {
  database ??= result(
    Object.assign(indexedDB.open("pivotlink", VERSION), {
      onupgradeneeded: ({ target }) => target.result.createObjectStore("review"),
    }),
  );
  return (await database).transaction("review", mode).objectStore("review");
}

async function change(edit) {
  try {
    const store = await transaction("readwrite");
    edit(store);
    await new Promise((oncomplete, onabort) => Object.assign(store.transaction, { oncomplete, onabort }).commit());
    otherTabs.postMessage("changed");
  } catch {
    dispatchEvent(new Event("unkept"));
  }
}

/** An entry is a kind, a place among its kind and a value, so that a change writes little. */
export const keep = (entries) =>
  change((store) => entries.forEach(([kind, place, value]) => store.put([place, value], [kind, place])));

export const forget = () => change((store) => store.clear());

/** Resolve to each kind's places and values, in order. */
export async function kept(...kinds) {
  const store = await transaction("readonly");
  return Promise.all(kinds.map((kind) => result(store.getAll(IDBKeyRange.bound([kind], [kind, []])))));
}

export const whenChangedElsewhere = (listener) => otherTabs.addEventListener("message", listener);
