// Renders a context as HTML. Every value passes through `escape`, so code stays text.

import * as path from "node:path";
import { CATEGORIES, type CodeContext, type Request, type SymbolRow } from "./request";

const LABELS: Partial<Record<string, string>> = {
  file: "Active file",
  dependencies: "Other files",
  summaries: "Signatures",
  history: "Project history",
};

/** Returns the body of the page. */
export function renderContext(request: Request, context: CodeContext): string {
  const notices = [...request.notices, ...context.notices];
  const symbols = context.symbols.map((row, index) => ({ row, html: symbolItem(row, index) }));
  const included = symbols.filter(({ row }) => row.included).map(({ html }) => html);
  const excluded = symbols.filter(({ row }) => !row.included).map(({ html }) => html);
  if (context.more_symbols > 0) {
    excluded.push(`<li>And ${count(context.more_symbols)} more.</li>`);
  }
  // A file that could not be read has no symbols, but must be named.
  for (const file of context.omitted) {
    if (!context.symbols.some((row) => row.path === file.path)) {
      excluded.push(`<li>${escape(file.path)}<p class="muted">${escape(file.reason)}</p></li>`);
    }
  }
  return `
    <h1>${escape(request.task)}</h1>
    <p class="muted">${escape(place(request))}</p>
    ${notices.map((notice) => `<p class="notice">${escape(notice)}</p>`).join("")}
    ${context.answer === undefined ? "" : reply(context.answer)}
    <header>
      <h2>${count(context.tokens)} of ${count(context.budget)} tokens</h2>
      <button data-copy="text">Copy context</button>
    </header>
    <table aria-label="Tokens by category">${categoryRows(request, context)}</table>
    <h2>Included</h2>
    ${list("Included", included)}
    <h2>Left out</h2>
    ${list("Left out", excluded)}
    <h2>The context</h2>
    <pre id="context">${escape(context.text)}</pre>`;
}

function place({ folder, file, lines }: Request): string {
  if (file === undefined) {
    return `In ${folder.name}, with no active file`;
  }
  const name = path.relative(folder.uri.fsPath, file);
  return `In ${folder.name}, from ${name}${lines ? `, lines ${lines}` : ""}`;
}

function reply(answer: string): string {
  return `
    <header><h2>Reply</h2><button data-copy="answer">Copy reply</button></header>
    <pre id="reply">${escape(answer)}</pre>`;
}

function categoryRows({ file }: Request, { trace, tokens }: CodeContext): string {
  // With no active file, its share goes to the file of the best match.
  const labels: typeof LABELS =
    file === undefined ? { ...LABELS, file: "Best match's file" } : LABELS;
  const rows = CATEGORIES.map((name) => ({
    label: labels[name] ?? name,
    used: trace.shares[name] ?? 0,
  }));
  const rest = tokens - rows.reduce((sum, { used }) => sum + used, 0);
  if (rest > 0) {
    rows.push({ label: "Headings and remarks", used: rest });
  }
  const cells = rows.map(
    ({ label, used }) => `<tr>
      <th scope="row">${label}</th><td class="number">${count(used)}</td>
      <td class="bar"><progress aria-hidden="true" value="${used}" max="${tokens}"></progress></td>
    </tr>`,
  );
  return cells.join("");
}

function symbolItem(row: SymbolRow, index: number): string {
  const range = row.line === row.end ? `Line ${row.line}` : `Lines ${row.line}-${row.end}`;
  const name = row.symbol || range;
  const facts = [`${row.path}:${row.line}`, `${count(row.tokens)} tokens`];
  if (row.included && row.category === "summaries") {
    facts.push("signature only");
  }
  return `<li>
    <button class="link" data-open="${index}">${escape(name)}</button> ${escape(facts.join(" · "))}
    <p class="muted">${escape(row.reason)}</p>
  </li>`;
}

function list(label: string, items: string[]): string {
  return items.length > 0 ? `<ul aria-label="${label}">${items.join("")}</ul>` : "<p>Nothing.</p>";
}

function count(value: number): string {
  return value.toLocaleString("en-US");
}

function escape(text: string): string {
  return text.replace(/[&<>"']/g, (character) => `&#${character.charCodeAt(0)};`);
}
