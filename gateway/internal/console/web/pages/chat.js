/** @import { Keyed } from "../lib/dom.js" */
/** @import { View } from "../lib/view.js" */
/** @import { Agent, Task } from "../types" */
import { canvasPane } from "../chat/canvas.js";
import { composer } from "../chat/composer.js";
import { Conversation, textOf } from "../chat/conversation.js";
import { familyOf, manage, nameOf, sessionList, taskTree, titleOf } from "../chat/sessions.js";
import { transcript } from "../chat/transcript.js";
import { fill, h, reconcile } from "../lib/dom.js";
import { call, on } from "../lib/gateway.js";
import { t } from "../lib/i18n.js";
import { iconButton } from "../lib/ui.js";
import { href, region } from "../lib/view.js";
import { firstRun } from "./firstrun.js";

/** @param {View} view */
export default function chatPage(view) {
  async function load() {
    const { agents, defaultId } = await call("agents.list");
    const known = (/** @type {string | null} */ key) => agents.some(({ id }) => id === key?.split(":")[1]) && key;
    const wanted = view.path[0] || known(localStorage.getItem("session")) || `agent:${defaultId}:main`;
    const { sessionKey, defaults } = await call("chat.history", { sessionKey: wanted, limit: 1, maxChars: 1 });
    return { agents, key: sessionKey, needsModel: !defaults.model && !!view.who.owner && !view.who.bot };
  }
  const { node } = region(view.signal, load, ({ agents, key, needsModel }, refresh) => (needsModel ? firstRun(view.signal, refresh) : chat(view, agents, key)), { once: true });
  node.classList.add("whole");
  return node;
}

/** Keeps the end in view as it grows, unless the reader has scrolled away from it. */
function followingLog() {
  const log = h("div", { class: "transcript", role: "log", "aria-label": t("Messages") });
  const scroller = h("div", { class: "scroller", tabindex: 0 }, log);
  let [following, lastTop] = [true, 0];
  scroller.onscroll = () => {
    const atEnd = scroller.scrollHeight - scroller.scrollTop - scroller.clientHeight < 40;
    following = atEnd || (following && scroller.scrollTop >= lastTop);
    lastTop = scroller.scrollTop;
  };
  // What is being folded open is to stay where it is.
  log.addEventListener("click", (event) => (following &&= !(/** @type {Element} */ (event.target).closest("summary"))));
  const follow = () => ((following = true), (scroller.scrollTop = scroller.scrollHeight));
  const growth = new ResizeObserver(() => following && follow());
  growth.observe(log);
  growth.observe(scroller);

  /** @param {Keyed[]} items Earlier messages come in above the one that is being read. */
  function show(items) {
    const first = log.querySelector(".earlier + *");
    const top = first?.getBoundingClientRect().top ?? 0;
    reconcile(log, items);
    const moved = first?.isConnected ? first.getBoundingClientRect().top - top : 0;
    if (moved) scroller.scrollTop += moved;
  }
  return { scroller, follow, show };
}

/**
 * @param {View} view
 * @param {Agent[]} agents
 * @param {string} key
 */
function chat({ signal, who, readdress }, agents, key) {
  readdress(href("chat", key));
  localStorage.setItem("session", key);
  const agentId = key.split(":")[1];
  const agentName = nameOf(agents.find(({ id }) => id === agentId) ?? { id: agentId });
  /** @type {Task[]} */
  let tasks = [];
  const c = new Conversation(key, signal, draw);
  const { scroller, follow, show } = followingLog();
  const writing = composer(c, agentId, follow);
  const canvas = canvasPane(signal, c);
  const [title, subtitle] = [h("h1"), h("small")];
  let named = false;

  function draw() {
    const session = c.history?.sessionInfo;
    const family = new Set(familyOf(tasks, c.key));
    const running = tasks.filter(({ sessionKey, status }) => family.has(sessionKey) && sessionKey !== c.key && status === "running");
    const tree = { key: "tasks", version: JSON.stringify(tasks), build: () => h("div", "card tasks", h("h3", "", t("Sub-agents")), taskTree(tasks, c.key, "")) };
    show([...transcript(c, family, agentName), ...(running.length ? [tree] : [])]);
    writing.update();
    if (!session) return;
    fill(title, titleOf(session));
    fill(subtitle, [agentName, session.model].filter(Boolean).join(" · "));
    const first = textOf(c.history?.messages[0]).trim().split("\n")[0];
    if (!named && !session.label && first && /:web:\w+$/.test(c.key)) {
      named = true;
      // A chat does as well without a name.
      call("sessions.patch", { key: c.key, label: [...first].slice(0, 40).join("") }).catch(() => {});
    }
  }

  on("inbox", signal, draw);
  const sessions = sessionList(signal, agents, key, (all) => ((tasks = all), draw()));
  const menu = iconButton("menu", t("Chats"), () => (menu.ariaExpanded = String(sessions.classList.toggle("open"))), "menu");
  sessions.onclick = (event) => /** @type {Element} */ (event.target).closest("a") && sessions.classList.remove("open");
  const more = iconButton("more", t("This chat"), () => c.history && manage(c.history.sessionInfo, !!who.owner));
  const header = h("header", "line", menu, h("div", "grows", title, subtitle), canvas.toggle, more);
  return h("div", "chat", sessions, h("section", "talk", header, scroller, writing.node), canvas.node);
}
