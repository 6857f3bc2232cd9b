"""Have the real tools write the lock files in this folder, against the packages of `support.registries`.

Run it from `tests/` as `python -m curator.lockfiles.write [FOLDER...]`. `uv` and `npm` fetch the tools. In what they
write, the two registries' addresses are replaced by `PUBLIC` and `PRIVATE`, which the tests replace back.
"""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from support.files import write_files
from support.registries import PASSWORD, REPOSITORY, commit, git_environment, package_files, registries

PUBLIC, PRIVATE = "public.test:80", "private.test:80"

PYTHON_TOOLS = "poetry==2.5.4", "pip==26.3.1", "pip-tools", "uv==0.13.15"
JS_TOOLS = {
    "npm6": "npm@6",
    "npm11": "npm@11",
    "pnpm8": "pnpm@8",
    "pnpm10": "pnpm@10",
    "yarn1": "yarn@1",
    "yarn4": "@yarnpkg/cli-dist@4",
}

UV = {
    "pyproject.toml": f"""\
[project]
name = "app"
version = "0.1.0"
requires-python = ">=3.11"
dependencies = ["pump<2", "gear", "bolt"]

[tool.uv.workspace]
members = ["services/api"]

[tool.uv.sources]
gear = {{ git = "{REPOSITORY}", tag = "v5.0.0" }}
bolt = {{ path = "../bolt" }}
vault = {{ index = "corp" }}

[[tool.uv.index]]
name = "corp"
url = "http://{PRIVATE}/simple"
explicit = true

[[tool.uv.index]]
url = "http://{PUBLIC}/simple"
default = true

[dependency-groups]
dev = ["gauge"]
""",
    "services/api/pyproject.toml": '[project]\nname = "api"\nversion = "0.1.0"\ndependencies = ["vault"]\n',
}
POETRY = {
    "pyproject.toml": f"""\
[tool.poetry]
package-mode = false

[tool.poetry.dependencies]
python = ">=3.11"
pump = "^1"
gear = {{ git = "{REPOSITORY}", tag = "v5.0.0" }}
bolt = {{ path = "../bolt" }}
vault = {{ version = "*", source = "corp" }}

[tool.poetry.group.dev.dependencies]
gauge = "*"

[[tool.poetry.source]]
name = "mirror"
url = "http://{PUBLIC}/simple"
priority = "primary"

[[tool.poetry.source]]
name = "corp"
url = "http://{PRIVATE}/simple"
priority = "explicit"
"""
}
PIP = {"requirements.in": f"-i http://{PUBLIC}/simple\n--extra-index-url http://{PRIVATE}/simple\npump<2\ngauge\nvault"}
NPMRC = f"registry=http://{PUBLIC}/\n@acme:registry=http://{PRIVATE}/\n"
YARNRC = f"""\
npmRegistryServer: "http://{PUBLIC}"
unsafeHttpWhitelist: ["127.0.0.1"]
approvedGitRepositories: ["**"]
npmScopes:
  acme:
    npmRegistryServer: "http://{PRIVATE}"
    npmAuthToken: "${{ACME_TOKEN}}"
    npmAlwaysAuth: true
"""


def javascript(*, workspaces=True, **others):
    needs = {"water-pump": "npm:pump@^1", "gear": f"git+{REPOSITORY}#v5.0.0", "bolt": "file:../bolt"}
    root = {"name": "app", "private": True, "dependencies": needs, "devDependencies": {"gauge": "*"}}
    member = {"name": "api", "version": "0.1.0", "dependencies": {"@acme/vault": "^7"}}
    if not workspaces:
        return {"package.json": json.dumps(root | {"dependencies": needs | member["dependencies"]}, indent=2)} | others
    manifests = {"package.json": root | {"workspaces": ["services/*"]}, "services/api/package.json": member}
    return {path: json.dumps(manifest, indent=2) for path, manifest in manifests.items()} | others


EXPORT = "uv export -q --all-packages --no-header"
PNPM = javascript(**{".npmrc": NPMRC, "pnpm-workspace.yaml": "packages: ['services/*']\n"})
PROJECTS = {
    "uv": (UV, "uv lock"),
    "uv-pylock": (UV, f"{EXPORT} -o pylock.toml && rm uv.lock"),
    "uv-requirements": (UV, f"{EXPORT} -o requirements.txt && rm uv.lock"),
    "poetry": (POETRY, "poetry lock"),
    "pip-pylock": (PIP, "pip lock -r requirements.in"),
    "pip-compile": (PIP, "pip-compile -q --generate-hashes --no-header"),
    "npm6": (javascript(workspaces=False, **{".npmrc": NPMRC}), "node $JS/npm6/bin/npm-cli.js install"),
    "npm11": (javascript(**{".npmrc": NPMRC}), "node $JS/npm11/bin/npm-cli.js install"),
    "pnpm8": (PNPM, "node $JS/pnpm8/bin/pnpm.cjs install"),
    "pnpm10": (PNPM, "node $JS/pnpm10/bin/pnpm.cjs install"),
    "yarn1": (
        javascript(**{".npmrc": NPMRC + "always-auth=true\n"}),
        "node $JS/yarn1/bin/yarn.js install --non-interactive",
    ),
    "yarn4": (javascript(**{".yarnrc.yml": YARNRC}), "node $JS/yarn4/bin/yarn.js install"),
}


def surroundings(folder):
    """Write the path dependency and the git dependency of a project in `folder`, and return git's settings."""
    write_files(folder / "bolt", package_files("bolt", "0.9.0"))
    commit(folder / "gear.git", package_files("gear", "5.0.0"), tag="v5.0.0")
    return git_environment(folder)


def main(names):
    with TemporaryDirectory() as temporary, registries() as (public, private):
        folder = Path(temporary)
        subprocess.run(["uv", "venv", "-q", folder / "python"], check=True)
        subprocess.run(["uv", "pip", "install", "-q", "--python", folder / "python", *PYTHON_TOOLS], check=True)
        aliases = [f"{alias}@npm:{package}" for alias, package in JS_TOOLS.items()]
        subprocess.run(["npm", "install", "--silent", "--prefix", folder / "js", *aliases], check=True)
        token = f"{private.address.removeprefix('http:')}/:_authToken={PASSWORD}\n"
        write_files(folder, {".netrc": f"machine 127.0.0.1 login me password {PASSWORD}\n", ".npmrc": token})
        environment = surroundings(folder) | {
            "PATH": f"{folder}/python/bin{os.pathsep}{os.environ['PATH']}",
            "HOME": temporary,
            "JS": f"{folder}/js/node_modules",
            "ACME_TOKEN": PASSWORD,
            "PIP_CONFIG_FILE": os.devnull,
            "PIP_DISABLE_PIP_VERSION_CHECK": "1",
            "POETRY_SYSTEM_GIT_CLIENT": "true",
            "POETRY_KEYRING_ENABLED": "false",
            "YARN_ENABLE_TELEMETRY": "0",
            **dict.fromkeys(("npm_config_update_notifier", "npm_config_audit"), "false"),
        }
        hosts = {PUBLIC: public.address.removeprefix("http://"), PRIVATE: private.address.removeprefix("http://")}
        for name in names or PROJECTS:
            files, command = PROJECTS[name]
            project = write_files(folder / name, {path: replaced(text, hosts) for path, text in files.items()})
            subprocess.run(command, shell=True, cwd=project, env=environment, check=True)
            written = [*files, *(file.name for file in project.iterdir() if "lock" in file.name), "requirements.txt"]
            texts = {path: (project / path).read_text() for path in written if (project / path).exists()}
            back = {host: placeholder for placeholder, host in hosts.items()}
            shutil.rmtree(target := Path(__file__).parent / name, ignore_errors=True)
            write_files(target, {path: replaced(text, back) for path, text in texts.items()})


def replaced(text, replacements):
    for old, new in replacements.items():
        text = text.replace(old, new)
    return text


if __name__ == "__main__":
    main(sys.argv[1:])
