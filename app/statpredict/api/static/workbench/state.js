// What the steps share. Each step watches what it depends on.

function shared() {
  const watchers = [];
  return {
    value: null,
    watch: (watcher) => watchers.push(watcher),
    set(value) {
      this.value = value;
      for (const watcher of watchers) watcher(value);
    },
  };
}

/** The open session, with the `distribution` that this page drew it from, if any. */
export const session = shared();
/** The options in the Model step. */
export const choice = shared();
/** The version on show. */
export const model = shared();
/** The session's diagnosis, once it has been asked for. */
export const diagnosis = shared();

session.watch(() => {
  model.set(null);
  diagnosis.set(null);
});
