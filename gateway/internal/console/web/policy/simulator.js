// Asks the policy about a call that is not being made.

/** @import { View } from "../lib/view.js" */
import { fill, h } from "../lib/dom.js";
import { call } from "../lib/gateway.js";
import { t } from "../lib/i18n.js";
import { empty, field, form, input, select } from "../lib/ui.js";
import { trace } from "../lib/verdict.js";
import { href, region } from "../lib/view.js";

/** @type {Record<string, string>} The one argument that a tool is mostly judged by, so that it can be typed without JSON. */
const mainArguments = { exec: "command", read: "path", ls: "path", web_fetch: "url", web_search: "query" };

/** @type {Record<string, string>} */
const examples = { command: "git push origin main", path: "notes/plan.md", url: "https://example.com", query: "weather in Shanghai" };

/**
 * @param {Record<string, string>} values
 * @param {HTMLElement} result
 * @param {View["readdress"]} readdress
 */
async function explain(values, result, readdress) {
  const { args, depth, tool } = values;
  const plain = args && !args.startsWith("{") && mainArguments[tool];
  fill(result);
  const verdict = await call("policy.explain", { ...values, depth: Number(depth), args: plain ? JSON.stringify({ [plain]: args }) : args });
  const who = verdict.sender.owner ? t("{user} (an owner)", { user: verdict.sender.user }) : t("{user} (not an owner)", { user: verdict.sender.user });
  fill(result, h("div", "card stack", h("h2", "", t("{tool}, for {who}", { tool, who })), trace(verdict)));
  readdress(`${href("policy", "simulator")}?${new URLSearchParams(Object.entries(values).filter(([, value]) => value))}`);
  if (result.getBoundingClientRect().top > innerHeight / 2) result.scrollIntoView({ behavior: "smooth" });
}

/** @param {View} view */
export function simulator({ signal, query, readdress }) {
  const load = () => Promise.all([call("agents.list"), call("models.list"), call("policy.tools", { namesOnly: true })]);
  const given = (/** @type {string} */ name) => query.get(name) ?? undefined;
  return region(signal, load, ([{ agents, defaultId }, { models }, { tools }]) => {
    const result = h("div", { "aria-live": "polite" }, empty(t("Nothing is run"), t("Describe a call, and see each rule that it would meet.")));
    const tool = select({ name: "tool" }, tools, given("tool") ?? "exec");
    const args = h("textarea", { name: "args", class: "code", rows: 3, spellcheck: "false", autocapitalize: "off" }, given("args"));
    tool.onchange = () => (args.placeholder = examples[mainArguments[tool.value]] ?? '{"path": "notes/plan.md"}');
    tool.dispatchEvent(new Event("change"));
    const question = form(
      t("Simulate"),
      (values) => explain(values, result, readdress),
      h(
        "div",
        "fields",
        field(t("Agent"), select({ name: "agent" }, agents.map(({ id }) => id), given("agent") ?? defaultId)),
        field(t("Model"), select({ name: "model" }, [["", t("Default")], ...models.map(({ provider, id }) => `${provider}/${id}`)], given("model"))),
        field(t("Channel"), select({ name: "channel" }, [["", t("This console")], "feishu", "telegram", "slack", "discord"], given("channel"))),
        field(t("Group"), input("group", { value: given("group"), placeholder: t("A direct chat") })),
        field(t("Sender"), input("sender", { value: given("sender"), placeholder: t("The owner") })),
        field(t("Sub-agent depth"), input("depth", { type: "number", min: 0, max: 99, value: given("depth") ?? 0 })),
      ),
      field(t("Tool"), tool),
      field(t("Arguments"), args, t("JSON, or just the command, path or address. Leave it empty to judge the tool at large.")),
    );
    if (query.has("tool")) queueMicrotask(() => question.requestSubmit());
    return h("div", "sides", h("div", "card", question), result);
  }, { once: true }).node;
}
