// Conversations, which the server stores as one JSON document.
import { getDocument, putJson } from "./api.js";

/** @import { Reply } from "./api.js" */

/** @typedef {{request: string, branch: string, isOnServer: boolean, events: Reply[]}} Turn */
/** @typedef {{id: string, database: string, turns: Turn[]}} Conversation */

const MAX_DOCUMENT_BYTES = 1_900_000;

/** @returns {Promise<Conversation[]>} Newest first. */
export const loadConversations = async () =>
  (await getDocument("conversations")).conversations ?? [];

/**
 * Holds a lock shared by all tabs, so that concurrent updates do not overwrite each other.
 * @param {(all: Conversation[]) => Conversation[]} transform
 */
const updateConversations = (transform) =>
  navigator.locks.request("conversations", async () =>
    putJson("conversations", { conversations: transform(await loadConversations()) }),
  );

/**
 * Evicts the oldest turns while the document exceeds MAX_DOCUMENT_BYTES.
 * @param {string} id
 * @param {string} database
 * @param {Turn} turn
 */
export const saveTurn = (id, database, turn) =>
  updateConversations((saved) => {
    const current = saved.find((conversation) => conversation.id === id) ?? {
      id,
      database,
      turns: [],
    };
    current.turns.push(turn);
    const conversations = [current, ...saved.filter((conversation) => conversation !== current)];
    while (new Blob([JSON.stringify(conversations)]).size > MAX_DOCUMENT_BYTES) {
      const oldest = conversations[conversations.length - 1];
      oldest.turns.shift();
      if (oldest.turns.length === 0) conversations.pop();
    }
    return conversations;
  });

/** @param {string} id */
export const deleteConversation = (id) =>
  updateConversations((saved) => saved.filter((conversation) => conversation.id !== id));
