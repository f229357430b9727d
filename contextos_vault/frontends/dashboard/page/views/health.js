// Draw the Health view.

import { action } from "../actions.js";
import { h } from "../dom.js";
import { addDomain, badge, card, counted, disclosure, empty, heading, liveRegion, noteLink, number, pageButton, place, renderSpans, shortName, withCodeSpans } from "../parts.js";
import { sizeChart } from "./size-chart.js";

const TONES = { error: "bad", warning: "warn", note: "plain" };

export function healthView() {
  const { element, refresh } = liveRegion("health", (data) => [
    Boolean(data.unread) && h("p.notice", `The contexts may be outdated: ${data.unread}. `, pageButton({ label: "File my notes", opens: "filing" }, { class: "inline" })),
    data.can_upgrade && h("p.notice", "This version has newer templates or ritual notes. An upgrade keeps what you wrote in yours. ", pageButton({ label: "Upgrade", opens: "upgrade" }, { class: "inline" })),
    domains(data),
    h("div.columns.even", place("findings", findings(data)), place("confirm", queue(data))),
  ]);
  return { element: h("div", heading("Health", "Is each context fresh, small and true?"), element), refresh };
}

function domains(data) {
  if (!data.domains.length) {
    return card("Domains", null, empty("No domains yet", "A domain is an area of your work.", addDomain(data.is_set_up)));
  }
  return h("section.tiles", { "aria-label": "Domains" }, data.domains.map((domain) => tile(domain, data)));
}

function tile(domain, { limit, stale_after, unread }) {
  const title = h("h2", domain.path ? noteLink(domain.path, domain.name) : domain.name);
  if (domain.problem) {
    return h("article.card", h("header", title), h("p.muted", `No figures: ${domain.problem}.`));
  }
  const isOver = domain.tokens > limit;
  const freshness = domain.stale ? badge("stale", "warn") : domain.days_since_update === null ? badge("undated", "warn") : unread ? badge("may be outdated", "warn") : badge("fresh", "good");
  freshness.title = `A context is stale after ${counted(stale_after, "day")} with no update or review`;
  const facts = [domain.age, domain.reviewed, domain.confirms && `${domain.confirms} to confirm`, domain.unreviewed && `${domain.unreviewed} unread`];
  return h("article.card",
    h("header", title),
    h("p", freshness, isOver && [" ", badge("too big", "bad")]),
    h("p.figure", h(isOver ? "b.over" : "b", number(domain.tokens)), ` of ${number(limit)} tokens`),
    sizeChart(domain.sizes, limit),
    h("ul.muted", facts.filter(Boolean).map((fact) => h("li", fact))));
}

function findings({ summary, rules }) {
  const groups = rules.map((rule) => disclosure(rule.rule,
    [badge(rule.severity, TONES[rule.severity]), h("b", rule.rule), h("span.count", number(rule.count))],
    () => h("div", h("p.muted", renderSpans(rule.description)), h("ul.rows", rule.findings.map(finding)), rest(rule.count - rule.findings.length)),
    rule.count <= 3));
  const fixes = rules.flatMap((rule) => rule.findings).filter(({ buttons }) => buttons.some((button) => button.call === "fix"));
  return card("Findings", h("span.muted", summary),
    fixes.length > 1 && h("div.buttons", action("Make all safe fixes", "fix_all")),
    rules.length ? h("div.folds", groups) : empty("All clear", "Every note keeps to the vault's rules."));
}

function finding({ path, line, exists, pieces, buttons, body }) {
  const message = pieces.map(({ text, button }) => (button ? pageButton(button, { class: "inline" }) : withCodeSpans(text)));
  const isDoneByHand = exists && !buttons.length && !pieces.some((piece) => piece.button);
  return h("li",
    h("div", exists ? [noteLink(path), h("span.muted", ` line ${line}`)] : shortName(path), h("p", message),
      body && disclosure(`body ${path}`, "What it says", () => h("pre.text", { tabindex: 0, "data-key": `text ${path}` }, body))),
    h("div.buttons", buttons.map((button) => pageButton(button, { "aria-label": `${button.label}: ${shortName(path)}` })),
      isDoneByHand && h("span.muted", noteLink(path, "Open in Obsidian"))));
}

function queue({ confirm, confirm_count }) {
  const rows = confirm.map(({ id, path, line, spans, only, with_it, can_reject }) => h("li",
    h("div", h("p", renderSpans(spans)), only && h("p.under.muted", "Rejecting removes only: ", renderSpans(only)), with_it.map((more) => h("p.under", renderSpans(more))), h("p.muted", noteLink(path), ` line ${line}`)),
    h("div.buttons",
      action("Accept", "confirm", { item: id, accept: true }),
      can_reject && action("Reject", "confirm", { item: id, accept: false }, { class: "quiet" }))));
  return card("To confirm", confirm_count > 0 && badge(number(confirm_count)),
    rows.length ? h("ul.rows", rows) : empty("Nothing to confirm", "What was inferred and not stated is marked [confirm], and waits here."),
    rest(confirm_count - rows.length));
}

const rest = (count) => count > 0 && h("p.muted", `And ${number(count)} more, which are listed once these are dealt with.`);
