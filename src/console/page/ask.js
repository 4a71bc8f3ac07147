// The Ask view: one input for plain language or SQL.
import { ApiError, callTool, postJson, streamAskEvents } from "./api.js";
import { deleteConversation, loadConversations, saveTurn } from "./conversations.js";
import { h, setChildren, updateChildren } from "./dom.js";
import { buildSelectSql, truncateToFirstPage } from "./grid.js";
import { buildHash, consumePendingRequest, getRoute, navigateTo } from "./route.js";
import { renderTurn } from "./turn.js";
import {
  createLoader,
  isServer,
  loadInto,
  renderButton,
  renderEmptyState,
  renderError,
  renderForm,
  renderHeading,
  showToast,
} from "./widgets.js";

/** @import { Reply, Scope } from "./api.js" */
/** @import { Turn } from "./conversations.js" */
/** @import { Context, View } from "./route.js" */

const TRUNCATED_RESPONSE_ERROR = {
  code: "UNAVAILABLE",
  message: "The response was interrupted.",
  hint: "See Activity for what was written.",
};

/**
 * Appends the planner's events to `turn` until it completes, calling `renderCard` after each.
 * @param {object} body
 * @param {Turn} turn
 * @param {AbortSignal} signal
 * @param {() => void} renderCard
 */
async function receiveEvents(body, turn, signal, renderCard) {
  let error = TRUNCATED_RESPONSE_ERROR;
  try {
    for await (const event of streamAskEvents(body, signal)) {
      turn.events.push(
        event.result?.rows ? { ...event, result: truncateToFirstPage(event.result) } : event,
      );
      renderCard();
    }
  } catch (cause) {
    if (signal.aborted)
      error = {
        ...TRUNCATED_RESPONSE_ERROR,
        code: "STOPPED",
        message: "You stopped this request.",
      };
    else if (cause instanceof ApiError) error = cause.reply.error;
  }
  if (turn.events.at(-1)?.stage !== "complete")
    turn.events.push({ stage: "complete", status: "failed", error });
  turn.events = turn.events.filter((event) => event.status !== "draft");
  renderCard();
}

/**
 * Declines the pending prompt of `turn`, so that an invisible prompt does not hold its connection
 * open.
 * @param {Turn} turn
 */
function declinePrompt({ events }) {
  const questionId = events.at(-1)?.questionId;
  if (questionId)
    postJson("answer", { questionId, approve: false }).catch((error) =>
      showToast(renderError(error)),
    );
}

/**
 * @param {Scope} scope
 * @param {Reply} databaseInfo
 * @param {(request: string) => unknown} submitRequest
 */
async function loadEmptyState(scope, databaseInfo, submitRequest) {
  const {
    tables: [firstTable],
  } = await callTool("list_tables", scope);
  const examples = firstTable
    ? [
        ...(isServer(databaseInfo) ? [] : ["list the tables"]),
        buildSelectSql(firstTable, databaseInfo),
      ]
    : [];
  const [title, description] = isServer(databaseInfo)
    ? [
        "Run a query",
        `Write it in the SQL of ${databaseInfo.type}. A statement that could write is refused.`,
      ]
    : [
        "Ask a question, or describe a change",
        "A change is tried in a sandbox first. A destructive one waits for you, and any can be undone.",
      ];
  return renderEmptyState(
    title,
    description,
    examples.map((example) => renderButton(example, () => submitRequest(example), "suggestion")),
  );
}

/** @param {string} inputDescription @param {(request: string) => unknown} submitRequest */
function renderComposer(inputDescription, submitRequest) {
  const textarea = h("textarea", {
    rows: 2,
    required: true,
    autofocus: true,
    spellcheck: "false",
    "aria-label": "Request",
    placeholder: `${inputDescription}. Enter runs it, and Shift+Enter adds a line.`,
  });
  const node = renderForm(
    "Run",
    () => {
      if (textarea.value.trim()) submitRequest(textarea.value.trim());
      textarea.value = "";
    },
    textarea,
  );
  textarea.addEventListener("keydown", (event) => {
    if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
    event.preventDefault();
    node.requestSubmit();
  });
  node.classList.add("composer");
  return node;
}

/** @param {Context} context @returns {View} */
export function createView({ scope, databaseInfo }) {
  const isOnServer = isServer(databaseInfo);
  const conversationId = getRoute().conversation ?? crypto.randomUUID();
  const [tabs, savedTurnList, turnList] = [
    h("nav", { class: "tabs", "aria-label": "Conversations" }),
    h("div", "stack previous-turns"),
    h("div", "stack"),
  ];
  /** @type {Turn[]} */
  const submittedTurns = [];
  let isDisposed = false;
  const composer = renderComposer(isOnServer ? "A query" : "Plain language or SQL", submitRequest);
  const loadDatabaseConversations = async () =>
    (await loadConversations()).filter(({ database }) => database === scope.database);
  const startConversation = () => navigateTo({ conversation: crypto.randomUUID() });
  const showTabs = createLoader(tabs, async () =>
    (await loadDatabaseConversations()).map((conversation) =>
      h(
        "a",
        {
          href: buildHash({ conversation: conversation.id }),
          "aria-current": conversation.id === conversationId && "page",
        },
        conversation.turns[0].request,
      ),
    ),
  );

  /** @param {string} request @param {number} [maxSeconds] */
  async function submitRequest(request, maxSeconds) {
    /** @type {Turn} */
    const turn = { request, branch: scope.branch, isOnServer, events: [] };
    const card = turnList.appendChild(h("article", "card turn"));
    const abortController = new AbortController();
    const stopButton = renderButton("Stop", () => abortController.abort(), "borderless");
    const renderCard = () => {
      const hadFocus = card.contains(document.activeElement);
      // The Apply button of a new prompt must not inherit the focus, or a second Enter would
      // approve it before it is read.
      (turn.events.at(-1)?.questionId ? setChildren : updateChildren)(
        card,
        renderTurn(scope.database, turn, submitRequest, stopButton),
      );
      if (hadFocus && !card.contains(document.activeElement))
        composer.querySelector("textarea")?.focus();
      if (!card.nextSibling) card.scrollIntoView({ block: "nearest" });
      if (isDisposed) declinePrompt(turn);
    };
    submittedTurns.push(turn);
    renderCard();
    await receiveEvents(
      { ...scope, request, maxSeconds },
      turn,
      abortController.signal,
      renderCard,
    );
    loadInto(card.appendChild(h("div")), () =>
      saveTurn(conversationId, scope.database, turn).then(() => void showTabs()),
    );
  }

  function disposeView() {
    isDisposed = true;
    submittedTurns.forEach(declinePrompt);
  }

  history.replaceState(null, "", buildHash({ conversation: conversationId }));
  showTabs();
  loadInto(
    savedTurnList,
    async () =>
      (await loadDatabaseConversations())
        .find((conversation) => conversation.id === conversationId)
        ?.turns.map((turn) =>
          h("article", "card turn", renderTurn(scope.database, turn, submitRequest)),
        ) ?? loadEmptyState(scope, databaseInfo, submitRequest),
  );
  const { request, maxSeconds } = consumePendingRequest();
  if (request) submitRequest(request, maxSeconds);

  const title = renderHeading(
    "Ask",
    isOnServer
      ? `Read-only SQL, or plain language if a model is set up, on ${scope.database}.`
      : `Plain language or SQL, on ${scope.branch} of ${scope.database}.`,
    h(
      "div",
      "row",
      renderButton(
        "Forget",
        () => deleteConversation(conversationId).then(startConversation),
        "borderless",
      ),
      renderButton("New conversation", startConversation),
    ),
  );
  return {
    node: h("div", "stack ask", title, tabs, savedTurnList, turnList, composer),
    dispose: disposeView,
  };
}
