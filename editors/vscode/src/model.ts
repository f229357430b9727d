// The configured model, and its key. A key is stored under its server, so no other server gets it.

import * as vscode from "vscode";
import { Failure, plain } from "./errors";
import { call } from "./program";
import { answered, type CodeContext, fetchContext, type Request } from "./request";

/** What `vault code model --json` prints. A model that is a program has no server. */
export interface ModelChoice {
  text: string;
  model: string | null;
  server: string | null;
}

/** Returns the model that the user's own config names. */
export function fetchModel(signal: AbortSignal): Promise<ModelChoice> {
  return call<ModelChoice>(["code", "model"], signal);
}

/** Returns the context with the model's reply, or with a notice if there is no model. */
export async function generate(
  request: Request,
  signal: AbortSignal,
  secrets: vscode.SecretStorage,
): Promise<CodeContext> {
  const { text, model, server } = await fetchModel(signal);
  if (!model) {
    request.notices.push(`Nothing was sent, and this is a preview. ${text}`);
    return fetchContext(request, signal);
  }
  return fetchContext(request, signal, { apiKey: server ? await secrets.get(server) : undefined });
}

/** Asks for the key of the model's server, and stores or removes it. */
export async function setApiKey(
  { text, server }: ModelChoice,
  secrets: vscode.SecretStorage,
): Promise<void> {
  if (!server) {
    throw new Failure("no-server", `There is no server to keep a key for. ${text}`);
  }
  const typed = await vscode.window.showInputBox({
    title: "Set API Key",
    prompt: plain(`The key for ${server}. Leave it empty to remove the key.`),
    password: true,
    ignoreFocusOut: true,
  });
  const key = answered(typed).trim();
  await (key ? secrets.store(server, key) : secrets.delete(server));
  const state = key ? "is in the editor's secret storage" : "is removed";
  void vscode.window.showInformationMessage(plain(`The key for ${server} ${state}.`));
}
