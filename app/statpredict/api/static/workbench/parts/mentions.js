// The server's messages in the words of the page. statpredict/mentions.py has their grammar.

const MENTION = new RegExp(
  [
    /(?<!\w)'(?:[^'\\]|\\.)*'(?!\w)/, // Users' own text, which stays as it is.
    /(?:the session's )?`(?:[^`;]*; )?\??([\w/.+-]+)(?:(?:=|: )([^`]*))?`(?: to (null))?/,
    /"(\w+)": "?(\w+)"?/,
    /(?:^|(?<=\. ))([a-z_]+(?:\.\w+)*)(?= should | is required|: )/,
  ]
    .map(({ source }) => source)
    .join("|"),
  "g",
);
const HEADER_ADVICE = /(?<=\.) [A-Z](?:(?!\. ).)*`[\w-]+: [^`]*`.*?\.(?= |$)/g;

const control = (label, value) => (value ? `“${label}: ${value}”` : `“${label}”`);
const role = (label) => (value) => control(label) + (value === "null" ? " to “none”" : "");

const CONTROLS = new Map(
  Object.entries({
    charset: (value) => control("Encoding", value),
    decimal: (value) => control("Decimal mark", { ".": "point", ",": "comma" }[value]),
    sheet: () => control("Sheet"),
    header: () => control("First row", "data"),
    target: () => control("Target"),
    name: () => control("Session name"),
    group: role("Group"),
    time: role("Time"),
    ignore: () => "the unticked columns",
    categorical: () => "the columns set to “category”",
    text: () => "the columns set to “free text”",
    unknown: () => control("Accept any gaps and new categories"),
    level: () => control("Coverage"),
    loss: () => "the costs",
    repeats: () => control("Repeats"),
    seed: () => control("Seed"),
    n: () => control("Samples"),
    x: () => "a file",
    classes: () => "the session's classes, through the API,",
    validation_loss: () => "the validated loss",
  }),
);

export function inPageWords(message) {
  return message
    .replace(MENTION, (whole, name, value, setting, field, literal, path) => {
      const option = name ?? field ?? path ?? "";
      return CONTROLS.get(option)?.(value ?? literal ?? setting) ?? modelOption(option) ?? whole;
    })
    .replace(/(^|\. )(?:Add|Send) “/g, "$1Choose “")
    .replace("list it in the unticked columns", "untick it in a new session")
    .replace(/(^|\. )the /g, "$1The ")
    .replace(HEADER_ADVICE, "");
}

/** `model.max_depth` goes by its label in the Model step. */
function modelOption(path) {
  const label = path.startsWith("model.") && document.forms.fitting.elements[path.split(".")[1]];
  return label ? control(label.dataset.title) : null;
}
