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

/** Returns the outermost vault that a path is or lies in, if there is one. */
export function vaultAround(file: string): string | undefined {
  const parent = path.dirname(file);
  const outer = parent === file ? undefined : vaultAround(parent);
  const isVault = SYSTEM_FOLDERS.some((name) => fs.existsSync(path.join(file, name)));
  return outer ?? (isVault ? file : undefined);
}

/** Watches the vault of each workspace folder, and of each note that is opened or saved in one. */
export function watchVaults(): vscode.Disposable {
  const watchers = new Map<string, Watcher>();
  const watchAround = (uri: vscode.Uri) => {
    const isWanted =
      vscode.workspace.getWorkspaceFolder(uri) &&
      vscode.workspace.getConfiguration("contextos", uri).get("checkNotes");
    const vault = isWanted ? vaultAround(uri.fsPath) : undefined;
    if (vault && !watchers.has(vault)) {
      watchers.set(vault, new Watcher(vault));
    }
  };
  const watchNote = ({ uri }: vscode.TextDocument) => {
    if (uri.scheme === "file" && path.extname(uri.fsPath).toLowerCase() === ".md") {
      watchAround(uri);
    }
  };
  const stop = () => {
    for (const watcher of watchers.values()) {
      watcher.dispose();
    }
    watchers.clear();
  };
  const restart = () => {
    stop();
    for (const folder of vscode.workspace.workspaceFolders ?? []) {
      watchAround(folder.uri);
    }
    vscode.workspace.textDocuments.forEach(watchNote);
  };
  restart();
  return vscode.Disposable.from(
    { dispose: stop },
    vscode.workspace.onDidOpenTextDocument(watchNote),
    vscode.workspace.onDidSaveTextDocument(watchNote),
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
  private readonly name: string;

  constructor(private readonly vault: string) {
    this.name = path.basename(vault);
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
    const message = `The notes in ${this.name} are not being checked. ${failure.message}`;
    if (await vscode.window.showErrorMessage(plain(message), "Restart")) {
      await this.watch();
    }
  }

  /** Runs the command until it ends, and returns why it did. */
  private async follow(): Promise<Failure> {
    const { signal } = this.lifetime;
    const program = await findProgram(signal);
    // The system closes the child's input even if the editor is killed, and that ends it.
    const flags = ["--json", "--report-only", "--until-eof", `--vault=${this.vault}`];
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
        vscode.Uri.file(path.join(this.vault, file)),
        found.length > 0 ? found.map(toDiagnostic) : undefined,
      ]),
    );
    for (const message of [...problems.map((problem) => problem.message), ...notices]) {
      if (!this.shown.has(message)) {
        this.shown.add(message);
        void vscode.window.showWarningMessage(plain(`${this.name}: ${message}`));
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
