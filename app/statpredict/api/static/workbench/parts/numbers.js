// Numbers, written for people and typed by them.

export function number(value, digits = 3) {
  const size = Math.abs(value);
  if (size === 0) return "0";
  if (size < 1e-4 || size >= 1e12) return value.toExponential(digits - 1);
  return size < 10 ** digits - 0.5
    ? value.toPrecision(digits)
    : Math.round(value).toLocaleString("en");
}

/** Without the zeros that only pad it. */
export const brief = (value, digits) => number(value, digits).replace(/\.0+$|(\.\d*?)0+$/, "$1");
export const count = (n, noun) => `${n.toLocaleString("en")} ${noun}${n === 1 ? "" : "s"}`;

/** A share is never rounded to none or all. */
export function percent(share) {
  if (share > 0 && share < 0.0005) return "under 0.1%";
  return share < 1 && share >= 0.9995 ? "over 99.9%" : `${(100 * share).toFixed(1)}%`;
}

/** How many of a file's units make one of the server's: it reads 12% as 0.12. */
export const scaleOf = (unit) => (unit === "%" ? 100 : 1);

/** A value as its file wrote it, with `%` or a currency's sign. */
export function inUnit(value, unit = "", digits = 4) {
  const [sign, size] = [value < 0 ? "-" : "", brief(Math.abs(value) * scaleOf(unit), digits)];
  return unit === "%" ? `${sign}${size}%` : `${sign}${unit}${size}`;
}

const FORMS = [
  { pattern: /^(\d+|[1-9]\d{0,2}(,\d{3})+)?(\.\d*)?$/, plain: (text) => text.replaceAll(",", "") },
  {
    pattern: /^(\d+|[1-9]\d{0,2}(\.\d{3})+)?,\d*$|^[1-9]\d{0,2}(\.\d{3}){2,}$/,
    plain: (text) => text.replaceAll(".", "").replace(",", "."),
  },
];

/**
 * What typed text may mean, under either decimal mark: one number, none, or two for `1,234`.
 * A field of type "number" would go by the browser's language, and drop the other mark unseen.
 */
export function readings(text) {
  const [, sign, digits, exponent = ""] =
    text.replace(/\s/g, "").match(/^([-−+]?)([\d.,]+)(e[-+]?\d+)?$/i) ?? [];
  if (!digits) return [];
  return FORMS.filter(({ pattern }) => pattern.test(digits))
    .map(({ plain }) => Number(sign.replace("−", "-") + plain(digits) + exponent))
    .filter(Number.isFinite);
}

/** A field's number. If it has none, its form cannot be sent, and the browser says why. */
export function numberIn(input, unit = "") {
  const found = readings(input.value.replace(unit, ""));
  const reason = found.length
    ? `This may be ${found.join(" or ")}. Type one of those.`
    : "Type a number, such as 39.1 or 39,1.";
  const isClear = found.length === 1;
  input.setCustomValidity(isClear || !input.value.trim() ? "" : reason);
  return isClear ? Number((found[0] / scaleOf(unit)).toPrecision(16)) : null;
}
