// For a line of [{method, role, message}], prints a line with each one's fault, or null.
// The root schema accepts malformed updates, so each body goes to its own definition.
const { readFileSync } = require("node:fs");
const { createInterface } = require("node:readline");
const packages = process.argv[1];
const Ajv = require(`${packages}/ajv/dist/2020`);

const ajv = new Ajv({ strict: false, validateFormats: false });
// Forks and token usage are only in the unstable schema.
const schemas = ["schema.json", "schema.unstable.json"].map((file) => {
  const path = `${packages}/@agentclientprotocol/sdk/schema/v1/${file}`;
  const { $defs } = JSON.parse(readFileSync(path));
  ajv.addSchema({ $defs }, file);
  return { file, $defs };
});

function definitions(wanted) {
  return schemas.flatMap(({ file, $defs }) =>
    Object.keys($defs)
      .filter((name) => wanted(name, $defs[name]))
      .map((name) => `${file}#/$defs/${name}`),
  );
}

// A union fails once for each variant. The one that was meant gets furthest.
function likeliest(errors) {
  const depth = (error) => error.instancePath.split("/").length - (error.keyword === "const" ? 2 : 0);
  return errors.reduce((best, error) => (depth(error) >= depth(best) ? error : best));
}

function fault({ method, role, message }) {
  if (message?.jsonrpc !== "2.0") return "it is not JSON-RPC 2.0";
  if (method === null) return "it answers no request";
  if ("error" in message && "result" in message) return "it has a result and an error";
  // The schema leaves the bodies of extension methods open.
  if (method.startsWith("_") && !("error" in message)) return null;
  const [body, names] =
    "error" in message
      ? [message.error, definitions((name) => name === "Error")]
      : [
          role === "Response" ? message.result : message.params,
          definitions((name, type) => type["x-method"] === method && name.endsWith(role)),
        ];
  if (names.length === 0) return `the schema has no such ${role}`;
  for (const name of names) {
    const validate = ajv.getSchema(name);
    if (!validate(body)) return ajv.errorsText([likeliest(validate.errors)], { dataVar: name });
  }
  return null;
}

createInterface({ input: process.stdin }).on("line", (line) => {
  console.log(JSON.stringify(JSON.parse(line).map(fault)));
});
