// Signs in, then shows the page that the address names.

/** @import { Child } from "./lib/dom.js" */
/** @import { IconName } from "./lib/icons.js" */
/** @import { View } from "./lib/view.js" */
/** @import { Principal } from "./types" */
import { fill, h, noteFocus } from "./lib/dom.js";
import { drafts } from "./lib/drafts.js";
import { call, connect, on } from "./lib/gateway.js";
import { t } from "./lib/i18n.js";
import { icon } from "./lib/icons.js";
import { waiting } from "./lib/inbox.js";
import { button, messageOf, toast } from "./lib/ui.js";
import { href } from "./lib/view.js";
import { brand, openSettings, signIn, signInPage } from "./pages/account.js";

/** @type {{name: IconName, title: string, everyone?: boolean, load: () => Promise<{default: (view: View) => Child}>}[]} */
const pages = [
  { name: "chat", title: t("Chat"), everyone: true, load: () => import("./pages/chat.js") },
  { name: "approvals", title: t("Approvals"), load: () => import("./pages/approvals.js") },
  { name: "policy", title: t("Policy"), load: () => import("./pages/policy.js") },
  { name: "audit", title: t("Audit"), load: () => import("./pages/audit.js") },
  { name: "team", title: t("Team"), load: () => import("./pages/team.js") },
  { name: "usage", title: t("Usage"), everyone: true, load: () => import("./pages/usage.js") },
  { name: "system", title: t("System"), load: () => import("./pages/system.js") },
];

/** @param {Principal} who */
function showConsole(who) {
  // The gateway refuses the rest; this only spares people the refusal.
  const open = pages.filter((page) => page.everyone || (who.owner && (!who.bot || page.name === "approvals")));
  const counter = h("span", "counter");
  const links = open.map(({ name, title }) => h("a", { href: href(name) }, icon(name), h("span", "", title), name === "approvals" && counter));
  const main = h("main", { tabindex: -1 });
  let leave = new AbortController();
  let title = "";

  function count() {
    fill(counter, waiting.size > 0 && waiting.size);
    document.title = `${waiting.size ? `(${waiting.size}) ` : ""}${title} · Crewgate`;
  }

  async function route() {
    leave.abort();
    leave = new AbortController();
    for (const dialog of document.querySelectorAll("dialog")) dialog.close();
    const { signal } = leave;
    let shown = location.hash;
    const readdress = (/** @type {string} */ address) => {
      // The address changes a moment before hashchange ends the page.
      if (signal.aborted || location.hash !== shown) return;
      history.replaceState(null, "", address);
      shown = location.hash;
    };
    const [path, query] = shown.slice(2).split("?");
    const [name, ...rest] = path.split("/");
    const page = open.find((page) => page.name === name) ?? open[0];
    links.forEach((link, i) => (link.ariaCurrent = open[i] === page ? "page" : null));
    title = page.title;
    count();
    const refocus = noteFocus(main);
    try {
      const { default: draw } = await page.load();
      if (signal.aborted) return;
      fill(main, draw({ path: page.name === name ? rest.map(decodeURIComponent) : [], query: new URLSearchParams(query), signal, who, readdress })).scrollTop = 0;
      refocus();
    } catch (error) {
      fill(main, h("div", "page", h("div", "callout bad spread", messageOf(error), button(t("Try again"), () => location.reload()))));
    }
  }

  const settings = button([icon("settings"), h("span", "", who.user)], () => openSettings(who), { class: "bare account", "aria-label": t("Settings") });
  const skip = button(t("Skip to the page"), () => main.focus(), "skip");
  fill(document.body, offline, skip, h("div", "shell", brand(), h("nav", { class: "pages", "aria-label": t("Pages") }, links), settings, main));
  on("inbox", undefined, count);
  addEventListener("hashchange", route);
  route();
}

const keyless = "keyless" in document.documentElement.dataset;
const offline = h("div", { class: "offline", role: "status" });

function start() {
  let version = "";
  on("closed", undefined, () => fill(offline, t("Reconnecting to the gateway…")));
  on("notice", undefined, ({ text }) => toast(text, "warn"));
  on("refused", undefined, (cause) => {
    // Where no key is needed, an old sign-in is only in the way.
    if (!keyless || !localStorage.getItem("token")) sessionStorage.setItem("refusal", cause);
    localStorage.removeItem("token");
    // A fresh page holds nothing of the person who was signed in.
    drafts.clear();
    location.reload();
  });
  on("open", undefined, async (hello) => {
    fill(offline);
    if (version && version !== hello.server.version) return location.reload();
    const who = await call("whoami").catch(() => undefined);
    if (who && !version) {
      version = hello.server.version;
      showConsole(who);
    }
    // A failure here is a lost connection, and the next one subscribes.
    call("sessions.subscribe").catch(() => {});
  });
  fill(document.body, offline);
  connect();
}

const linkInAddress = () => new URLSearchParams(location.hash.slice(1)).get("link");

document.documentElement.dataset.theme = localStorage.getItem("theme") ?? "";
// A link that is pasted into an open console changes only the fragment.
addEventListener("hashchange", () => linkInAddress() && location.reload());

let problem = sessionStorage.getItem("refusal") ?? "";
sessionStorage.removeItem("refusal");
const link = linkInAddress();
if (link) {
  history.replaceState(null, "", "/");
  await signIn({ link }).catch((error) => (problem = messageOf(error)));
}
if (localStorage.getItem("token") || (keyless && !problem)) start();
else fill(document.body, signInPage(messageOf(problem), start));
