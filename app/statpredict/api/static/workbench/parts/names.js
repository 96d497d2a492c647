// Names for new sessions.

const taken = new Set();

export const markTaken = (name) => taken.add(name);

export function knowSessions(sessions) {
  taken.clear();
  for (const { name } of sessions) taken.add(name);
}

/** A valid name like `wish` that is not known to be taken. */
export function freeName(wish) {
  const plain = wish
    .normalize("NFKD")
    .replace(/\p{M}/gu, "")
    .replace(/[^A-Za-z0-9._]+/g, "-");
  let name = plain.replace(/^[-._]+|-+$/g, "").slice(0, 60) || "data";
  const stem = name.replace(/-\d\d?$/, (number) =>
    taken.has(name.slice(0, -number.length)) ? "" : number,
  );
  for (let copy = 2; taken.has(name); copy++) name = `${stem}-${copy}`;
  return name;
}
