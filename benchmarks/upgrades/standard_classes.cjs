// Print the members of the classes of JavaScript and Node that packages extend, for diff/ecma/standard_classes.json.
//
//     node standard_classes.cjs
//
// It runs in a folder where TypeScript and @types/node are installed, such as one of the oracle's.

const fs = require("node:fs");
const ts = require("node:module").createRequire(process.cwd() + "/index.js")("typescript");

const CLASSES = {
  "": "Object Function Error TypeError RangeError SyntaxError Array<0> Map<0,0> Set<0> Promise<0> EventTarget",
  events: "EventEmitter",
  stream: "Stream Readable Writable Duplex Transform PassThrough",
  http: "IncomingMessage ServerResponse",
};

const types = Object.entries(CLASSES).flatMap(([module, names]) =>
  names.split(" ").map((name) => [name.replace(/<.*/, ""), module ? `import("${module}").${name}` : name]),
);
fs.writeFileSync("standard.ts", types.map(([name, type]) => `type _${name} = ${type};`).join("\n"));
const program = ts.createProgram(["standard.ts"], { target: ts.ScriptTarget.ESNext, types: ["node"] });
const lines = program.getSourceFile("standard.ts").statements.map((statement, position) => {
  const members = program.getTypeChecker().getTypeAtLocation(statement.name).getProperties();
  const names = members.map((each) => each.name).filter((name) => !name.startsWith("_"));
  return `  "${types[position][0]}": "${names.sort().join(" ")}"`;
});
console.log(`{\n${lines.join(",\n")}\n}`);
