"""Usage: validate.py SCHEMA FILE...  Prints each file that the schema refuses."""

import json
import sys
import tomllib
from pathlib import Path

import jsonschema
import yaml

schema = json.loads(Path(sys.argv[1]).read_text())
jsonschema.Draft202012Validator.check_schema(schema)
validator = jsonschema.Draft202012Validator(schema)
for path in map(Path, sys.argv[2:]):
    load = tomllib.loads if path.suffix == ".toml" else yaml.safe_load
    for error in validator.iter_errors(load(path.read_text())):
        print(f"{path.name}: {error.json_path}: {error.message}")
