// Print what an installed package offers, as the listing that oracle.py describes.
//
//     node list_npm.cjs PACKAGE
//
// It runs in the folder where the release and TypeScript are installed. It loads each entry point and calls nothing.
// What the loaded module has is listed beside what the compiler finds in the package's own declarations.

const fs = require("node:fs");
const path = require("node:path");
const load = require("node:module").createRequire(path.resolve("index.js"));
const ts = load("typescript");

const MAX_DEPTH = 3;
const name = process.argv[2];
const folder = path.resolve("node_modules", name);
const manifest = JSON.parse(fs.readFileSync(path.join(folder, "package.json"), "utf8"));
const subpaths = Object.keys(manifest.exports ?? {}).filter(
  (key) => /^\.\/[^*]*[^/*]$/.test(key) && !key.endsWith(".json"),
);
const isProgram = (key) => /\/bin\//.test(JSON.stringify(manifest.exports[key])); // loading one would run it
const specifiers = [name, ...subpaths.filter((key) => !isProgram(key)).map((key) => name + key.slice(1))];
const objects = {};

// The loaded module

const keys = new Map();
const BUILT_IN = ["length", "name", "prototype", "arguments", "caller", "constructor", "__esModule"];
const isObject = (value) => Object(value) === value;
const isNative = (value) =>
  typeof value === "function" && /\[native code\]/.test(Function.prototype.toString.call(value));
const dependencies = new Set();

function addLoaded(value, label, depth) {
  if (isObject(value) && keys.has(value)) return keys.get(value);
  const entry = (objects[label] = { kind: typeof value === "function" ? "function" : "value" });
  if (!isObject(value) || depth >= MAX_DEPTH) return label;
  keys.set(value, label);
  entry.name = typeof value === "function" ? value.name : undefined;
  entry.members = Object.create(null);
  const isData = Array.isArray(value) || value instanceof RegExp;
  for (const start of [value, value.prototype].filter(isObject)) {
    for (let holder = start; holder; holder = Object.getPrototypeOf(holder)) {
      const maker = Object.getOwnPropertyDescriptor(holder, "constructor")?.value;
      const isOwn = !isData && ![holder, maker].some((each) => isNative(each) || dependencies.has(each));
      const owner = keys.get(holder) ?? keys.get(maker) ?? label;
      for (const [member, property] of Object.entries(Object.getOwnPropertyDescriptors(holder))) {
        if (member in entry.members || (BUILT_IN.includes(member) && !property.enumerable)) continue;
        let held = property.value;
        try {
          if (depth === 0 && holder === value) held = value[member];
        } catch {
          continue; // an export that throws when it is read cannot be used
        }
        const isPublic = isOwn && member[0] !== "_" && member !== "constructor";
        entry.members[member] = [addLoaded(held, `${owner}.${member}`, isPublic ? depth + 1 : MAX_DEPTH), isPublic];
      }
      const isConstructor = typeof maker === "function" && /^[A-Z]/.test(maker.name);
      for (const [, member] of isConstructor ? String(maker).matchAll(/\bthis\.(\w+)\s*=[^=]/g) : []) {
        entry.members[member] ??= [addLoaded(undefined, `${owner}.${member}`, MAX_DEPTH), isOwn && member[0] !== "_"];
      }
    }
  }
  return label;
}

async function listLoaded(specifier) {
  let value;
  try {
    value = load(specifier);
  } catch {
    fs.writeFileSync("load.mjs", "export default (specifier) => import(specifier);");
    value = await (await import(path.resolve("load.mjs"))).default(specifier).catch(() => undefined);
  }
  if (value === undefined) return null;
  const foreign = Object.values(load.cache).filter((each) => !each.filename.startsWith(folder + path.sep));
  for (const each of [...foreign.map((module) => module.exports), ...["events", "stream", "http"].map(load)]) {
    dependencies.add(each);
    for (const property of Object.values(Object.getOwnPropertyDescriptors(each ?? {})))
      dependencies.add(property.value);
  }
  dependencies.delete(undefined);
  const key = addLoaded(value, `loaded ${specifier}`, 0);
  const members = Object.fromEntries(Object.entries(objects[key].members).filter(([member]) => member in value));
  if (typeof value === "function") members.default ??= [key, true];
  objects[specifier + " loaded"] = { kind: "module", members };
  return specifier + " loaded";
}

// The declarations

fs.writeFileSync("entries.mts", specifiers.map((each, n) => `import * as m${n} from "${each}";`).join("\n"));
const program = ts.createProgram(["entries.mts"], {
  module: ts.ModuleKind.ESNext,
  moduleResolution: ts.ModuleResolutionKind.Bundler,
  target: ts.ScriptTarget.ESNext,
  strict: true,
  types: ["node"],
});
const checker = program.getTypeChecker();
const declared = new Map();
const isOwn = (symbol) =>
  symbol.declarations?.some((node) => node.getSourceFile().fileName.includes(`node_modules/${name}/`));
const isHidden = (symbol) =>
  /^[_#]/.test(symbol.name) ||
  symbol.declarations?.some(
    (node) => ts.getCombinedModifierFlags(node) & ts.ModifierFlags.NonPublicAccessibilityModifier,
  ) ||
  symbol.getJsDocTags().some((tag) => ["internal", "private"].includes(tag.name));

function signatureOf(signature) {
  return signature.parameters.map((parameter) => {
    const node = parameter.valueDeclaration;
    const isRest = !node || Boolean(node.dotDotDotToken);
    return [
      parameter.name,
      isRest ? "VAR_POSITIONAL" : "POSITIONAL_ONLY",
      !isRest && checker.isOptionalParameter(node) ? "" : null,
    ];
  });
}

function addDeclared(symbol, isExport) {
  if (symbol.flags & ts.SymbolFlags.Alias) symbol = checker.getAliasedSymbol(symbol);
  const node = symbol.declarations?.[0];
  const label = node ? `${node.getSourceFile().fileName}:${node.pos} ${symbol.name}` : symbol.name;
  if (declared.get(label) || (declared.has(label) && !isExport)) return label;
  declared.set(label, isExport);
  const value =
    symbol.flags & ts.SymbolFlags.Value ? checker.getNonNullableType(checker.getTypeOfSymbol(symbol)) : null;
  const type = symbol.flags & ts.SymbolFlags.Type ? checker.getDeclaredTypeOfSymbol(symbol) : null;
  const callable = value ?? type;
  const signatures = callable ? [...callable.getCallSignatures(), ...callable.getConstructSignatures()] : [];
  const entry = (objects[label] = {
    kind: signatures.length ? "function" : "value",
    name: symbol.name,
    is_own: Boolean(isOwn(symbol)),
  });
  if (signatures.length) entry.overloads = signatures.map(signatureOf);
  const maker = signatures[0]?.declaration;
  if (maker && ts.isConstructorDeclaration(maker))
    entry.constructor = `${maker.getSourceFile().fileName}:${maker.pos}()`;
  if (isExport) {
    const members = (entry.members = Object.create(null));
    const instance = type ?? value?.getConstructSignatures()[0]?.getReturnType();
    for (const each of [value, instance].filter(Boolean)) {
      entry.is_open ||= Boolean(
        each.flags & (ts.TypeFlags.Any | ts.TypeFlags.Instantiable) || each.getStringIndexType(),
      );
      for (const member of checker.getPropertiesOfType(checker.getApparentType(each))) {
        const isPublic = Boolean(isOwn(member)) && !isHidden(member) && member.name !== "prototype";
        members[member.name] = [addDeclared(member, false), isPublic];
      }
    }
    for (const member of symbol.flags & ts.SymbolFlags.Module ? checker.getExportsOfModule(symbol) : []) {
      const isMember = member.flags & (ts.SymbolFlags.ClassMember | ts.SymbolFlags.Prototype);
      if (!isMember) members[member.name] = [addDeclared(member, true), !isHidden(member)];
    }
  }
  return label;
}

function listDeclared(statement) {
  const module = checker.getSymbolAtLocation(statement.moduleSpecifier);
  if (!module || !isOwn(module)) return null;
  const whole = module.exports.get("export=");
  const key = addDeclared(whole ?? module, true);
  const members = { ...objects[key].members };
  const target = whole && checker.getAliasedSymbol(whole);
  const statics =
    target?.flags & ts.SymbolFlags.Value ? checker.getApparentType(checker.getTypeOfSymbol(target)) : null;
  for (const member of statics ? Object.keys(members) : []) {
    if (!statics.getProperty(member) && !target.exports?.has(member)) delete members[member]; // only an instance has it
  }
  if (whole && objects[key].overloads) members.default ??= [key, true];
  objects[statement.moduleSpecifier.text + " declared"] = { kind: "module", members };
  return statement.moduleSpecifier.text + " declared";
}

(async () => {
  const [modules, loaded] = [{}, {}];
  for (const statement of program.getSourceFile("entries.mts").statements) {
    const specifier = statement.moduleSpecifier.text;
    loaded[specifier] = await listLoaded(specifier);
    modules[specifier] = listDeclared(statement) ?? loaded[specifier];
  }
  process.stdout.write(JSON.stringify({ modules, loaded, objects }), () => process.exit());
})();
