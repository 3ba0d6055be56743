import { join } from "node:path";
import { afterAll, beforeAll, expect, onTestFinished } from "vitest";
import { launchBrowser, serveDirectory } from "../../../web/test/support/browser";
import { startScriptedModel } from "../../../web/test/support/model";
import { Project, ROOT } from "../../../web/test/support/project";

let browser;
let site;

beforeAll(async () => {
  browser = await launchBrowser();
  site = await serveDirectory(join(ROOT, "playground"));
});

afterAll(async () => {
  site?.close();
  await browser?.close();
});

/** Returns the URL of the statically hosted playground, which is in a subdirectory. */
export const getStaticUrl = () => `${site.url}/dist/`;

/** Opens `url` in a new browser context. An uncaught page error fails the test. */
export async function openPlayground(url = getStaticUrl(), options = {}) {
  const context = await browser.newContext({
    viewport: { width: 1280, height: 800 },
    permissions: ["clipboard-read", "clipboard-write"],
    ...options,
  });
  const [errors, requests] = [[], []];
  context.on("weberror", (error) => errors.push(error.error()));
  context.on("request", (request) => requests.push(request));
  onTestFinished(async () => {
    await context.close();
    expect(errors).toEqual([]);
    expect(
      requests.map((request) => request.url()).filter((url) => !url.includes("//127.0.0.1:")),
    ).toEqual([]);
  });
  const page = await context.newPage();
  await page.goto(url);
  await page.getByRole("banner").waitFor();
  return new Playground(page, requests);
}

/** Starts a sidecar in `project`, and opens its sign-in link. */
export async function signIn(project, ...flags) {
  const sidecar = await project.startSidecar(...flags);
  const app = await openPlayground(sidecar.link);
  await app.waitUntilConnected();
  return { app, sidecar };
}

/** Signs in to the sidecar of an empty project whose model returns `replies`. */
export async function signInWithModel(...replies) {
  const [project, model] = [new Project(), await startScriptedModel(...replies)];
  project.useModel(model);
  return { ...(await signIn(project)), model, project };
}

class Playground {
  constructor(page, requests) {
    this.page = page;
    this.requests = requests;
    this.editor = page.getByRole("textbox", { name: "Source" });
    this.panel = page.getByRole("tabpanel");
  }

  async waitUntilConnected() {
    await this.page.getByRole("button", { name: /^Connected/ }).waitFor();
  }

  /** Opens this page's URL in another tab, which shares its local storage. */
  async openSecondTab() {
    const page = await this.page.context().newPage();
    await page.goto(this.page.url());
    await page.getByRole("banner").waitFor();
    return new Playground(page, this.requests);
  }

  /** Returns the tab that `openTab` opens. */
  async waitForNewTab(openTab) {
    const [page] = await Promise.all([this.page.context().waitForEvent("page"), openTab()]);
    return new Playground(page, this.requests);
  }

  /** Clicks twice at the position of `locator`, and awaits `waitBetween` between the clicks. */
  async doubleClick(locator, waitBetween) {
    await locator.hover();
    for (const clickCount of [1, 2]) {
      await this.page.mouse.down({ clickCount });
      await this.page.mouse.up({ clickCount });
      if (clickCount === 1) await waitBetween();
    }
  }

  getButton(name) {
    return this.page.getByRole("button", { name, exact: true });
  }

  getByLabel(name) {
    return this.page.getByLabel(name, { exact: true });
  }

  async selectTab(name) {
    await this.page.getByRole("tab", { name }).click();
  }

  async selectMenuItem(menu, item) {
    await this.page.getByRole("button", { name: menu }).click();
    await this.page.getByRole("menuitem", { name: item }).click();
  }

  async pressKeys(...keys) {
    for (const key of keys) await this.page.keyboard.press(key);
  }

  async pasteSource(source) {
    await this.editor.click();
    await this.page.evaluate((text) => navigator.clipboard.writeText(text), source);
    await this.pressKeys("ControlOrMeta+a", "ControlOrMeta+v");
  }

  async openFile(name, text) {
    const chooser = this.page.waitForEvent("filechooser");
    await this.selectMenuItem("Programs", "Open a file");
    await (await chooser).setFiles({ name, mimeType: "text/plain", buffer: Buffer.from(text) });
  }

  async getSource() {
    return (await this.editor.locator(".cm-line").allTextContents()).join("\n");
  }

  async expectText(locator, text) {
    await expect.poll(() => locator.textContent()).toContain(text);
  }

  async downloadFile(getButton) {
    const [file] = await Promise.all([
      this.page.waitForEvent("download"),
      this.getButton(getButton).click(),
    ]);
    return file;
  }

  /** If NEXA_SCREENSHOTS names a directory, saves light, dark and narrow screenshots to it. */
  async saveScreenshots(name) {
    const directory = process.env.NEXA_SCREENSHOTS;
    if (!directory) return;
    const saveVariant = (variant) =>
      this.page.screenshot({
        path: join(directory, `${name}-${variant}.png`),
        animations: "disabled",
      });
    await saveVariant("light");
    await this.page.emulateMedia({ colorScheme: "dark" });
    await saveVariant("dark");
    const size = this.page.viewportSize();
    await this.page.setViewportSize({ width: 390, height: 800 });
    await this.page.emulateMedia({ colorScheme: "light" });
    await saveVariant("narrow");
    await this.page.setViewportSize(size);
  }
}
