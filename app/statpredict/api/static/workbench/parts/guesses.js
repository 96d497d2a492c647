// First guesses about a table, from the server's summary of its columns.

const TARGET_NAME = /^(target|label|class|outcome|response|y)$/i;
const ID_NAME = /(^|[\W_])(id|index|key|row|no|nr)$/i;

/**
 * A column named like a target; else the last or the first, whichever looks more like labels.
 * Ids and columns that are mostly empty are passed over.
 */
export function guessTarget(table) {
  const isFit = (column) => !looksLikeId(column, table) && 2 * column.n_missing <= table.n_rows;
  const columns = table.columns.some(isFit) ? table.columns.filter(isFit) : table.columns;
  const labelLike = ({ n_distinct, type }) =>
    n_distinct === 2 || (type === "categorical" && n_distinct <= 30);
  const [first, last] = [columns[0], columns.at(-1)];
  const isWholer = first.n_missing === 0 && last.n_missing > 0;
  return (
    table.columns.find(({ name }) => TARGET_NAME.test(name)) ??
    (labelLike(first) && (isWholer || !labelLike(last)) ? first : last)
  );
}

export function looksLikeId({ name, n_distinct }, { n_rows }) {
  return n_distinct === n_rows && ID_NAME.test(name.replace(/([a-z])([A-Z])/g, "$1 $2"));
}
