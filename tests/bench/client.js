// The MCP client that is used for both localdb and its peers.
import { JsonLineProcess } from "./child.js";

export class Client extends JsonLineProcess {
  #lastId = 0;
  /** Progress notifications received so far. */
  progressCount = 0;

  /**
   * @param {string} method
   * @param {object} [params]
   * @returns {Promise<{result: any, receivedAt: number, ms: number}>}
   */
  async request(method, params = {}) {
    const id = ++this.#lastId;
    const { message, receivedAt, ms } = await this.sendRequest(
      JSON.stringify({ jsonrpc: "2.0", id, method, params }),
      (candidate) => {
        if (candidate.method === "notifications/progress") this.progressCount++;
        return !candidate.method && (candidate.id === id || candidate.id === null);
      },
    );
    if (message.error) throw new Error(`${method}: ${JSON.stringify(message.error)}`);
    return { result: message.result, receivedAt, ms };
  }

  async initialize() {
    const clientInfo = { name: "bench", version: "1" };
    await this.request("initialize", {
      protocolVersion: "2025-06-18",
      capabilities: {},
      clientInfo,
    });
    this.sendLine(JSON.stringify({ jsonrpc: "2.0", method: "notifications/initialized" }));
    return this;
  }

  /**
   * Throws if the tool reports a failure.
   * @param {string} name @param {object} [args] @param {object} [meta]
   * @returns {Promise<{text: string, result: object, receivedAt: number, ms: number}>}
   */
  async callTool(name, args = {}, meta = undefined) {
    const { result, receivedAt, ms } = await this.request("tools/call", {
      name,
      arguments: args,
      _meta: meta,
    });
    const text = result.content.map((block) => block.text).join("");
    if (result.isError) throw new Error(`${name}: ${text.slice(0, 400)}`);
    return { text, result, receivedAt, ms };
  }
}
