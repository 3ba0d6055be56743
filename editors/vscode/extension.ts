import { workspace } from "vscode";
import { LanguageClient } from "vscode-languageclient/node";

let client: LanguageClient | undefined;

export async function activate(): Promise<void> {
  const command = workspace.getConfiguration("nexa").get("path", "nexa");
  const documentSelector = [{ language: "nexa" }];
  client = new LanguageClient("nexa", "Nexa", { command, args: ["lsp"] }, { documentSelector });
  await client.start();
}

export async function deactivate(): Promise<void> {
  await client?.stop();
}
