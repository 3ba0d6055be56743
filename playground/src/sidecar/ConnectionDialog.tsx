import { Sidecar, SidecarError } from "@nexa-lang/web";
import { useSignal } from "@preact/signals";
import { environment } from "../project/status";
import { Button } from "../ui/Button";
import { Code } from "../ui/Code";
import { Dialog } from "../ui/Dialog";
import { Field, SelectField } from "../ui/Field";
import { Form } from "../ui/Form";
import { formatCount } from "../ui/format";
import { PropertyList } from "../ui/Section";
import {
  connection,
  connectionDialogOpen,
  connectionFailure,
  connectSidecar,
  DEFAULT_SIDECAR_URL,
  disconnectSidecar,
  environmentName,
  parseAddress,
} from "./connection";
import { useQuery } from "./query";

function closeDialog(): void {
  connectionDialogOpen.value = false;
}

export function ConnectionDialog() {
  if (!connectionDialogOpen.value) return null;
  return connection.value && !connectionFailure.value ? <ConnectionDetails /> : <ConnectionForm />;
}

function ConnectionDetails() {
  const [connected, selectedEnvironment] = [connection.value, environment.value];
  if (!connected || !selectedEnvironment) return null;
  const checks = selectedEnvironment.checks.map(
    ({ name, cases }) => `${name} (${formatCount(cases, "case")})`,
  );
  return (
    <Dialog title="Sidecar" onClose={closeDialog}>
      <SelectField
        label="Environment"
        options={connected.environments.map(({ name }) => name)}
        value={selectedEnvironment.name}
        onChange={(name) => {
          environmentName.value = name;
        }}
      />
      <PropertyList
        properties={{
          Address: connected.sidecar.url,
          Model: selectedEnvironment.allow_model ? selectedEnvironment.model : "not allowed",
          Sandbox: selectedEnvironment.sandbox,
          Checks: checks.join(", "),
          Packages: selectedEnvironment.packages.join(", "),
          Repositories: connected.repositories.join(", "),
          Approving: connected.sidecar.approvalToken ? "allowed" : "needs nexa serve --open",
        }}
      />
      <div class="row">
        <Button
          onClick={() => {
            disconnectSidecar();
            closeDialog();
          }}
        >
          Disconnect
        </Button>
      </div>
    </Dialog>
  );
}

function ConnectionForm() {
  const { data: isOwnOrigin } = useQuery(["origin"], isServedBySidecar);
  const url = useSignal<string | undefined>(undefined);
  const defaultUrl =
    connection.value?.sidecar.url ?? (isOwnOrigin ? location.origin : DEFAULT_SIDECAR_URL);
  const token = useSignal("");
  return (
    <Dialog title="Building needs the sidecar" onClose={closeDialog}>
      <p>
        This page checks programs by itself. Asking a model and running code in a sandbox happen on
        your machine. Run this in your project directory:
      </p>
      <Code>nexa serve --open</Code>
      <p class="muted">It opens a playground that is already signed in.</p>
      <details>
        <summary>Connect this page instead</summary>
        <Form
          action="Connect"
          onSubmit={async () => {
            const { origin } = parseAddress(url.value ?? defaultUrl);
            await connectSidecar(new Sidecar({ url: origin, token: token.value }));
            closeDialog();
          }}
        >
          <Code>{`nexa serve --allow-origin ${location.origin}`}</Code>
          <Field label="Address" value={url} defaultValue={defaultUrl} />
          <Field label="Token, from the file that it names" value={token} secret />
          <p class="muted">
            If the browser asks whether this page may reach your local network, allow it: a denial
            looks as if the sidecar were not running. Safari never allows it from an HTTPS page.
          </p>
        </Form>
      </details>
    </Dialog>
  );
}

async function isServedBySidecar(): Promise<boolean> {
  try {
    await new Sidecar({ url: location.origin, token: "" }).environments();
    return false;
  } catch (error) {
    return error instanceof SidecarError && error.code === "unauthorized";
  }
}
