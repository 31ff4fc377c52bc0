// What a page is given, and how it loads what it shows.

/** @import { Child } from "./dom.js" */
/** @import { Principal } from "../types" */
import { fill, h, noteFocus } from "./dom.js";
import { Offline, on } from "./gateway.js";
import { t } from "./i18n.js";
import { button, messageOf } from "./ui.js";

/**
 * @typedef {object} View
 * @property {string[]} path The address's parts after the page's name.
 * @property {URLSearchParams} query
 * @property {AbortSignal} signal Ends when the page is left.
 * @property {Principal} who
 * @property {(address: string) => void} readdress Rewrites the address in place, unless the page is being left.
 */

/** @param {string[]} parts */
export const href = (...parts) => `#/${parts.map((part) => encodeURIComponent(part).replaceAll("%3A", ":")).join("/")}`;

/**
 * Runs a task one at a time. However often it is asked for meanwhile, it runs once more.
 * @param {() => Promise<unknown>} task
 */
export function coalesced(task) {
  /** @type {Promise<unknown>} */
  let last = Promise.resolve();
  let queued = false;
  const run = () => ((queued = false), task());
  return () => {
    if (!queued) [queued, last] = [true, last.then(run, run)];
    return last;
  };
}

/**
 * A part of a page that shows what it loads. It is drawn again only if that has changed.
 * @template Data
 * @param {AbortSignal} signal
 * @param {() => Promise<Data>} load
 * @param {(data: Data, refresh: () => Promise<unknown>) => Child} draw
 * @param {{everyMs?: number, once?: boolean}} [options] What holds a form is loaded once, so that nothing typed is lost.
 */
export function region(signal, load, draw, { everyMs, once } = {}) {
  const node = h("div", { class: "stack", "aria-busy": "true" });
  let shown = "";
  /** @type {() => Promise<unknown>} */
  const refresh = coalesced(async () => {
    try {
      const data = await load();
      const now = JSON.stringify(data);
      if (now !== shown && !signal.aborted) {
        const refocus = noteFocus(node);
        fill(node, draw(data, refresh));
        refocus();
      }
      shown = now;
    } catch (error) {
      if (error instanceof Offline && shown) return;
      shown = "";
      fill(node, h("div", { class: "callout bad spread", role: "alert" }, h("span", "", messageOf(error)), button(t("Try again"), refresh)));
    } finally {
      node.ariaBusy = null;
    }
  });
  on("open", signal, () => (once && shown) || refresh());
  if (everyMs) {
    const timer = setInterval(() => document.hidden || refresh(), everyMs);
    signal.addEventListener("abort", () => clearInterval(timer));
  }
  refresh();
  return { node, refresh };
}

/**
 * @param {string} title
 * @param {string} purpose
 * @param {Child[]} content
 */
export const page = (title, purpose, ...content) => h("div", "page stack", h("header", "", h("h1", "", title), h("p", "muted", purpose)), ...content);

/**
 * Shows the tab that the address names, or the first.
 * @param {View} view
 * @param {string} name The page's.
 * @param {[id: string, label: string, draw: (view: View) => Child][]} all
 */
export function tabs(view, name, all) {
  const current = all.find(([id]) => id === view.path[0]) ?? all[0];
  const links = all.map(([id, label]) => h("a", { href: href(name, id), "aria-current": id === current[0] && "page" }, label));
  return h("div", "stack", h("nav", { class: "tabs", "aria-label": t("Sections") }, links), current[2](view));
}
