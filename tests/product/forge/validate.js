// Usage: node validate.js FORGES_FOLDER EXCHANGES_FILE
// Prints the operations that were used, or else every way in which an exchange departs from GitHub's description.
const fs = require("fs");
const [forges, file] = process.argv.slice(2);
const Ajv = require(`${forges}/node_modules/ajv`);

// OpenAPI lets `nullable` stand without a type and beside an enum. JSON Schema has to list null itself.
const withNull = (_, value) => {
  if (value?.nullable !== true) return value;
  const { nullable, ...schema } = value;
  return { anyOf: [schema, { type: "null" }] };
};
const api = JSON.parse(fs.readFileSync(`${forges}/api.github.com.json`, "utf8"), (key, value) =>
  key === "nullable" && value === false ? undefined : withNull(key, value));
const ajv = new Ajv({ strict: false, validateFormats: false, validateSchema: false });
ajv.addSchema({ components: { schemas: api.components.schemas } }, "api");

const resolve = (item) => (item?.$ref ? item.$ref.split("/").slice(1).reduce((all, key) => all[key], api) : item);
const validators = new Map();
const faults = new Set();
const used = new Set();

function check(what, schema, value) {
  if (!validators.has(schema)) {
    validators.set(schema, ajv.compile(JSON.parse(JSON.stringify(schema).replaceAll('"#/components', '"api#/components'))));
  }
  const validate = validators.get(schema);
  if (!validate(value)) faults.add(`${what}: ${ajv.errorsText(validate.errors)}`);
}

// Of the templates that fit, the one with the fewest placeholders is meant.
const routes = Object.keys(api.paths)
  .sort((one, other) => one.split("{").length - other.split("{").length)
  .map((template) => [new RegExp(`^${template.replace(/\{[^}]+\}/g, "[^/]+")}$`), api.paths[template]]);

for (const [request, response] of JSON.parse(fs.readFileSync(file, "utf8"))) {
  // GraphQL and the storage of logs are outside the description.
  if (!request.path.startsWith("/api/v3")) continue;
  const url = new URL(request.path.slice("/api/v3".length), "http://stand-in");
  const method = request.method.toLowerCase();
  const operation = routes.find(([pattern, item]) => pattern.test(url.pathname) && item[method])?.[1][method];
  if (!operation) {
    faults.add(`no operation ${request.method} ${url.pathname}`);
    continue;
  }
  const name = operation.operationId;
  used.add(name);
  for (const [key, value] of url.searchParams) {
    const parameter = operation.parameters.map(resolve).find((own) => own.in === "query" && own.name === key);
    if (!parameter) faults.add(`${name} has no parameter ${key}`);
    else check(`${name} ${key}`, parameter.schema, parameter.schema.type === "integer" ? Number(value) : value);
  }
  if (request.body) {
    const { schema } = operation.requestBody.content["application/json"];
    const body = JSON.parse(request.body);
    const fields = (schema.anyOf?.[0] ?? schema).properties;
    Object.keys(body).filter((key) => !fields[key]).forEach((key) => faults.add(`${name} has no field ${key}`));
    check(`${name} request`, schema, body);
  }
  // The description lists only some of the ways in which a request can be refused or found unchanged.
  const described = resolve(operation.responses[response?.status]);
  const schema = described?.content?.["application/json"]?.schema;
  if (schema) check(`${name} reply`, schema, JSON.parse(response.body));
  else if (response && !described && ![304, 401, 403, 404].includes(response.status)) faults.add(`${name} never answers ${response.status}`);
}
console.log(faults.size ? [...faults].join("\n") : [...used].sort().join(" "));
process.exitCode = faults.size ? 1 : 0;
