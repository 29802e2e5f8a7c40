import json

from loopback_hub import sha256

from hayrick._util.workers import Workers
from hayrick.hub.publish import publish_suite


def publish(folders, repo, **keys):
    usual = dict.fromkeys(["version", "description"]) | {"private": False, "include_restricted": False}
    return publish_suite(folders, repo, Workers(), **usual | {"dry_run": False} | keys)


def whole_version(files):
    """The version that a commit holds, having checked that it holds all of that release and nothing else."""
    if "suite.json" in files:
        index = json.loads(files["suite.json"])
        folders = [f"{entry['name']}-{entry['version']}/" for entry in index["sets"]]
        listed = {"README.md": index["card"]["sha256"], "suite.json": sha256(files["suite.json"])}
    else:
        index, folders, listed = json.loads(files["manifest.json"]), [""], {}
    for folder in folders:
        manifest = json.loads(files[f"{folder}manifest.json"])
        records = manifest["files"] | manifest["release"]["prompts"]
        listed |= {folder + name: record["sha256"] for name, record in records.items()}
        listed[f"{folder}manifest.json"] = sha256(files[f"{folder}manifest.json"])
    assert {
        name: sha256(data) for name, data in files.items() if name not in (".gitattributes", "eval.yaml")
    } == listed
    return index["version"]
