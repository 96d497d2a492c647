// First guesses about a table, from the server's summary of its columns.

const TARGET_NAME = /^(target|label|class|outcome|response|y)$/i;
const ID_NAME = /(^|[\W_])(id|index|key|row|no|nr)$/i;

/** A column named like a target; else the last or the first, whichever looks more like labels. */
export function guessTarget({ columns }) {
  const merit = ({ n_missing, n_distinct, type }) =>
    (n_missing ? 0 : 2) +
    (n_distinct === 2 || (type === "categorical" && n_distinct <= 30) ? 1 : 0);
  const [first, last] = [columns[0], columns.at(-1)];
  return (
    columns.find(({ name }) => TARGET_NAME.test(name)) ??
    (merit(first) > merit(last) ? first : last)
  );
}

export function looksLikeId({ name, n_distinct }, { n_rows }) {
  return n_distinct === n_rows && ID_NAME.test(name.replace(/([a-z])([A-Z])/g, "$1 $2"));
}
