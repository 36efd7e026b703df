// The selected launch's program, with each loop's II and cycles and each access's load/store unit.

/** A longer file is cut to the lines around its annotations. */
const WHOLE_FILE_LINES = 3000;
const KEYWORDS = "(?:__)?(?:kernel|global|local|constant|private)|channel|for|while|do|if|else|return|switch|break|continue";
const TOKENS = new RegExp(`(?<comment>//.*|/\\*.*?(?:\\*/|$))|(?<directive>^\\s*#\\s*\\w+|__attribute__)|\\b(?<keyword>${KEYWORDS})\\b`, "g");

function highlighted(text) {
  const parts = [];
  let at = 0;
  for (const match of text.matchAll(TOKENS)) {
    const kind = Object.keys(match.groups).find((name) => match.groups[name]);
    parts.push(text.slice(at, match.index), html("span", { class: kind }, match[0]));
    at = match.index + match[0].length;
  }
  return [...parts, text.slice(at)];
}

/** The loops and accesses on each line of a file. */
function annotations(program, file) {
  const lines = new Map();
  const on = ({ line }) => lines.get(line) ?? lines.set(line, { loops: [], notes: new Set() }).get(line);
  program.kernels.forEach((kernel, k) => {
    if (kernel.site.file === file) on(kernel.site);
    kernel.loops.forEach((loop, l) => {
      if (loop.site.file !== file) return;
      on(loop.site).loops.push({ ...loop, ...program.costs[k][l] });
      if (loop.ii > 1 && loop.reason) on(loop.site).notes.add(`II ${loop.ii}: ${loop.reason}`);
    });
    kernel.accesses.forEach((access) => access.site.file === file && on(access.site).notes.add(access.description));
  });
  return lines;
}

function sourceLine(text, number, { loops = [], notes = [] } = {}, hottest) {
  const row = (attributes, ...cells) => html("div", attributes, cells.map((cell) => html("span", {}, cell)));
  const indent = text.match(/^\s*/)[0].replaceAll("\t", "    ").length;
  const noteRows = [...notes].map((note) =>
    row({ class: "line note" }, "", "", "", html("span", { style: `margin-left:${Math.min(indent, 40) * 7.5}px` }, `↳ ${note}`)));
  if (!loops.length) return [row({ class: "line" }, "", "", `${number}`, highlighted(text)), ...noteRows];

  const { ii, unroll, reason } = loops.reduce((worst, loop) => (loop.ii > worst.ii ? loop : worst));
  const [cycles, iterations] = ["cycles", "iterations"].map((key) => loops.reduce((sum, loop) => sum + loop[key], 0));
  const label = ii ? `II ${ii}${unroll > 1 ? ` ×${unroll}` : ""}` : "unrolled";
  const badge = html("span", { class: `pill ${["unrolled", "fast"][ii] ?? "slow"}`, title: reason }, label);
  const attributes = { class: "line loop", style: `--heat:${(100 * cycles) / hottest}%`, title: counted(iterations, "iteration") };
  return [row(attributes, badge, cycles ? counted(cycles, "cycle") : "", `${number}`, highlighted(text)), ...noteRows];
}

function sourceFile(program, { name, text }) {
  const marks = annotations(program, name);
  const hottest = program.costs.flat().reduce((most, cost) => Math.max(most, cost.cycles), 1);
  const file = html("details", {}, html("summary", {}, name));
  const render = () => {
    if (file.children.length > 1) return;
    const lines = text.replace(/^\uFEFF/, "").trimEnd().split(/\r\n|\r|\n/);
    const near = new Set([...marks.keys()].flatMap((line) => Array.from({ length: 13 }, (_, i) => line - 4 + i)));
    const shown = (number) => lines.length <= WHOLE_FILE_LINES || number <= 40 || near.has(number);
    const rows = lines.flatMap((line, i) => (shown(i + 1) ? sourceLine(line, i + 1, marks.get(i + 1), hottest) : []));
    file.append(html("div", { class: "code" }, rows));
  };
  file.addEventListener("toggle", render);
  if (marks.size) {
    file.open = true;
    render();
  }
  return file;
}

function showSource() {
  let shown = null;
  $("source-section").hidden = true;
  onSelect(() => {
    const program = data.programs[selection.launch.program];
    if (program === shown) return;
    shown = program;
    $("source-section").hidden = !program.sources.length;
    setChildren("source", program.sources.map((source) => sourceFile(program, source)));
  });
}
