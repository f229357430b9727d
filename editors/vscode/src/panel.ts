// The tab that shows a context, and what its buttons do.

import { randomUUID } from "node:crypto";
import * as vscode from "vscode";
import { showError } from "./errors";
import { renderContext } from "./page";
import type { CodeContext, Request } from "./request";

/** The `data-` attributes of the button that was pressed. The page never names a file itself. */
interface Press {
  copy?: string;
  open?: string;
}

/** Shows each context in one tab beside the editor. A reply keeps its tab, since it cost money. */
export class ContextPanels {
  private preview?: vscode.WebviewPanel;

  constructor(private readonly extension: vscode.Uri) {}

  show(request: Request, context: CodeContext): void {
    const isReply = context.answer !== undefined;
    const script = vscode.Uri.joinPath(this.extension, "out", "webview.js");
    const style = vscode.Uri.joinPath(this.extension, "media", "page.css");
    const panel = vscode.window.createWebviewPanel(
      "contextos.context",
      isReply ? "ContextOS Reply" : "ContextOS Preview",
      vscode.ViewColumn.Two,
      { enableScripts: true, enableFindWidget: true, localResourceRoots: [this.extension] },
    );
    if (!isReply) {
      this.preview?.dispose();
      this.preview = panel;
    }
    const { webview } = panel;
    const nonce = randomUUID();
    const policy = `default-src 'none'; style-src 'nonce-${nonce}'; script-src 'nonce-${nonce}'`;
    webview.onDidReceiveMessage((press: Press) => {
      respond(press, request, context).catch(showError);
    });
    webview.html = `<!DOCTYPE html>
      <html lang="en">
      <head>
        <meta charset="utf-8">
        <meta http-equiv="Content-Security-Policy" content="${policy}">
        <link rel="stylesheet" nonce="${nonce}" href="${webview.asWebviewUri(style).toString()}">
        <script nonce="${nonce}" src="${webview.asWebviewUri(script).toString()}"></script>
      </head>
      <body><main>${renderContext(request, context)}</main></body>
      </html>`;
  }
}

async function respond(press: Press, { folder }: Request, context: CodeContext): Promise<void> {
  if (press.copy) {
    const text = press.copy === "answer" ? context.answer : context.text;
    await vscode.env.clipboard.writeText(text ?? "");
    vscode.window.setStatusBarMessage("Copied to the clipboard.", 5000);
  }
  const row = context.symbols[Number(press.open)];
  if (row) {
    await vscode.window.showTextDocument(vscode.Uri.joinPath(folder.uri, row.path), {
      viewColumn: vscode.ViewColumn.One,
      selection: new vscode.Range(row.line - 1, 0, row.line - 1, 0),
    });
  }
}
