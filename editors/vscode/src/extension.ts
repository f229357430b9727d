// The commands. VS Code loads this only in a trusted workspace: see `capabilities` in package.json.

import * as vscode from "vscode";
import { plain, showError } from "./errors";
import { watchVaults } from "./findings";
import { fetchModel, generate, setApiKey } from "./model";
import { ContextPanels } from "./panel";
import { call } from "./program";
import { askForRequest, chooseFolder, fetchContext } from "./request";

const runningCalls = new Set<AbortController>();

/** Registers the commands, and starts checking any vault in the workspace. */
export function activate(extension: vscode.ExtensionContext): void {
  const panels = new ContextPanels(extension.extensionUri);
  const { secrets } = extension;
  let lastTask = "";

  async function showContext(title: string, fetch: typeof fetchContext): Promise<void> {
    const request = await askForRequest(title, lastTask);
    lastTask = request.task;
    panels.show(request, await cancellable(title, (signal) => fetch(request, signal)));
  }

  const commands: Record<string, () => Promise<void>> = {
    previewContext: () => showContext("Preview Context", fetchContext),
    generate: () =>
      showContext("Generate with Optimized Context", (request, signal) =>
        generate(request, signal, secrets),
      ),
    setApiKey: async () => setApiKey(await cancellable("Set API Key", fetchModel), secrets),
    clearCache,
  };
  for (const [name, command] of Object.entries(commands)) {
    const run = () => command().catch((error: unknown) => void showError(error));
    extension.subscriptions.push(vscode.commands.registerCommand(`contextos.${name}`, run));
  }
  extension.subscriptions.push(watchVaults());
}

/** Ends the calls that are still running when the window closes. */
export function deactivate(): void {
  for (const running of runningCalls) {
    running.abort();
  }
}

async function clearCache(): Promise<void> {
  const args = ["code", "clear-cache", `--repo=${(await chooseFolder()).uri.fsPath}`];
  const { text } = await cancellable("Clear Cache", (signal) => call<{ text: string }>(args, signal));
  void vscode.window.showInformationMessage(plain(text));
}

/** Runs some work under a notification that has a Cancel button. */
async function cancellable<Result>(
  title: string,
  work: (signal: AbortSignal) => Promise<Result>,
): Promise<Result> {
  const running = new AbortController();
  runningCalls.add(running);
  const location = vscode.ProgressLocation.Notification;
  try {
    return await vscode.window.withProgress(
      { location, title: `ContextOS: ${title}`, cancellable: true },
      (_, token) => {
        token.onCancellationRequested(() => {
          running.abort();
        });
        return work(running.signal);
      },
    );
  } finally {
    runningCalls.delete(running);
  }
}
