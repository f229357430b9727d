// Keeps the Problems panel in step with `vault watch --json`.

import * as fs from "node:fs";
import * as path from "node:path";
import { createInterface } from "node:readline";
import * as vscode from "vscode";
import { type Failure, plain, showError } from "./errors";
import { failureOf, findProgram, parseJson, start } from "./program";

interface Finding {
  rule: string;
  severity: string;
  line: number;
  message: string;
}

/** One line of output. `findings` has the whole list for each file whose findings changed. */
interface Update {
  findings: Record<string, Finding[]>;
  problems: { message: string }[];
  notices: string[];
}

// Looked for at every start, since `workspaceContains` misses a folder in a remote window.
const SYSTEM_FOLDERS = ["z_contextos", "z_workos"];
const SEVERITIES: Partial<Record<string, vscode.DiagnosticSeverity>> = {
  error: vscode.DiagnosticSeverity.Error,
  warning: vscode.DiagnosticSeverity.Warning,
};
const MAX_STDERR = 4000; // characters, from the end

/** Returns whether a workspace folder is the top of a vault. */
export function isVault({ uri }: vscode.WorkspaceFolder): boolean {
  return SYSTEM_FOLDERS.some((name) => fs.existsSync(path.join(uri.fsPath, name)));
}

/** Watches every vault in the workspace, also as folders and settings change. */
export function watchVaults(): vscode.Disposable {
  let watchers: Watcher[] = [];
  const stop = () => {
    for (const watcher of watchers) {
      watcher.dispose();
    }
  };
  const restart = () => {
    stop();
    watchers = (vscode.workspace.workspaceFolders ?? [])
      .filter((folder) => vscode.workspace.getConfiguration("contextos", folder).get("checkNotes"))
      .filter(isVault)
      .map((folder) => new Watcher(folder));
  };
  restart();
  return vscode.Disposable.from(
    { dispose: stop },
    vscode.workspace.onDidChangeWorkspaceFolders(restart),
    vscode.workspace.onDidChangeConfiguration((change) => {
      if (["program", "checkNotes"].some((key) => change.affectsConfiguration(`contextos.${key}`))) {
        restart();
      }
    }),
  );
}

/** Shows the findings of one vault until it is disposed. */
class Watcher {
  private readonly diagnostics = vscode.languages.createDiagnosticCollection();
  private readonly lifetime = new AbortController();
  private readonly shown = new Set<string>();

  constructor(private readonly folder: vscode.WorkspaceFolder) {
    this.watch().catch(showError);
  }

  dispose(): void {
    this.lifetime.abort();
    this.diagnostics.dispose();
  }

  private async watch(): Promise<void> {
    const { signal } = this.lifetime;
    const failure = await this.follow().catch((error: unknown) => error as Error);
    if (signal.aborted) {
      return;
    }
    // Findings that nothing keeps up to date would soon be false.
    this.diagnostics.clear();
    const message = `The notes in ${this.folder.name} are not being checked. ${failure.message}`;
    if (await vscode.window.showErrorMessage(plain(message), "Restart")) {
      await this.watch();
    }
  }

  /** Runs the command until it ends, and returns why it did. */
  private async follow(): Promise<Failure> {
    const { signal } = this.lifetime;
    const program = await findProgram(signal);
    // The system closes the child's input even if the editor is killed, and that ends it.
    const flags = ["--json", "--report-only", "--until-eof", `--vault=${this.folder.uri.fsPath}`];
    const child = start(program, ["watch", ...flags]);
    const stop = () => child.kill();
    signal.addEventListener("abort", stop);
    let stdout = "";
    let stderr = "";
    createInterface(child.stdout).on("line", (line) => {
      const update = parseJson(line);
      if (!update || !("findings" in update)) {
        stdout += line; // an error, which takes several lines
      } else if (!signal.aborted) {
        this.apply(update as Update);
      }
    });
    child.stderr.on("data", (text: string) => (stderr = (stderr + text).slice(-MAX_STDERR)));
    child.on("error", (error) => (stderr += error.message));
    return new Promise((resolve) => {
      child.on("close", (status) => {
        signal.removeEventListener("abort", stop);
        resolve(failureOf({ status, stdout, stderr }));
      });
    });
  }

  private apply({ findings, problems, notices }: Update): void {
    this.diagnostics.set(
      Object.entries(findings).map(([file, found]) => [
        vscode.Uri.joinPath(this.folder.uri, file),
        found.length > 0 ? found.map(toDiagnostic) : undefined,
      ]),
    );
    for (const message of [...problems.map((problem) => problem.message), ...notices]) {
      if (!this.shown.has(message)) {
        this.shown.add(message);
        void vscode.window.showWarningMessage(plain(`${this.folder.name}: ${message}`));
      }
    }
  }
}

function toDiagnostic({ rule, severity, line, message }: Finding): vscode.Diagnostic {
  const index = Math.max(line - 1, 0);
  // The editor cuts the range off at the end of the line.
  const range = new vscode.Range(index, 0, index, 100_000);
  const level = SEVERITIES[severity] ?? vscode.DiagnosticSeverity.Information;
  const diagnostic = new vscode.Diagnostic(range, message, level);
  diagnostic.source = "ContextOS";
  diagnostic.code = rule;
  return diagnostic;
}
