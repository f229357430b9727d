"""Check values against JSON Schemas, and word each problem for a non-programmer."""

import hashlib
import json
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from contextos_vault.errors import did_you_mean
from contextos_vault.markdown.dates import date_value
from contextos_vault.storage.cache import load_cached, save_cached

if TYPE_CHECKING:
    from jsonschema import Draft202012Validator, FormatChecker, ValidationError
    from jsonschema.protocols import Validator

_MAX_CACHED = 50
_TYPES = {
    "string": "text",
    "integer": "a whole number",
    "number": "a number",
    "boolean": "true or false",
    "array": "a list",
    "object": "a set of `name: value` lines",
}
_PYTHON_TYPES: dict[str, tuple[type, ...]] = {
    "string": (str,),
    "integer": (int, float),  # JSON Schema takes 3.0 for an integer
    "number": (int, float),
    "boolean": (bool,),
    "array": (list,),
    "object": (dict,),
}


@dataclass(frozen=True)
class Problem:
    """Holds one way in which a value fails its schema."""

    path: tuple[str, ...]  # the keys that lead to the value
    message: str
    is_unknown_name: bool = False
    without_value: str = ""  # if the message quotes the wrong value, the same with no quote
    is_quoted_number: bool = False  # a number is wanted, and was given in quotes

    @property
    def key(self) -> str:
        """Return the top-level key that the problem concerns."""
        return self.path[0] if self.path else ""

    @property
    def setting(self) -> str:
        """Return the dotted name of the value, such as `model.name`."""
        return ".".join(self.path)


def schema_problems(schema: str, value: Any) -> list[Problem]:
    """Check a value against the schema of that name in `data/`."""
    errors = _validator(schema).iter_errors(value)
    return list(dict.fromkeys(problem for error in errors for problem in _explain(error)))


def cached_schema_problems(schema: str, value: Any) -> list[Problem]:
    """Check a value as `schema_problems` does, but remember on disk the valid ones.

    Every command reads the settings, and importing jsonschema takes longer than a search.
    """
    digest = hashlib.sha256(ascii(value).encode()).digest()
    valid = load_cached(Path(), schema, "") or []
    if digest in valid:
        return []
    problems = schema_problems(schema, value)
    if not problems:
        save_cached(Path(), schema, "", [digest, *valid[:_MAX_CACHED]])
    return problems


def answer_problems(schema: dict[str, Any], value: Any) -> list[str]:
    """Check an answer or a tool's arguments against a schema, and return the messages."""
    from jsonschema import Draft202012Validator

    errors = Draft202012Validator(schema, format_checker=_formats()).iter_errors(value)
    return list(dict.fromkeys(problem.message for error in errors for problem in _explain(error)))


def with_decoded_strings(schema: dict[str, Any], value: Any) -> Any:
    """Return the value with each string decoded that is the JSON of a type which the schema wants.

    Some clients and models send `"3"` for 3, and a whole object as one string. A string is left
    alone wherever text is allowed.
    """
    wanted = _wanted_types(schema)
    if isinstance(value, str) and wanted and str not in wanted:
        with suppress(ValueError, RecursionError):
            decoded = json.loads(value.lower() if bool in wanted else value)
            if type(decoded) in wanted:
                value = decoded
    if isinstance(value, list) and "items" in schema:
        return [with_decoded_strings(schema["items"], item) for item in value]
    if isinstance(value, dict) and (parts := schema.get("properties")):
        return {name: with_decoded_strings(parts.get(name, {}), v) for name, v in value.items()}
    return value


def _wanted_types(schema: dict[str, Any]) -> set[type]:
    if "enum" in schema:
        return set(map(type, schema["enum"]))
    names = schema.get("type", [])
    names = [names] if isinstance(names, str) else names
    return {kind for name in names for kind in _PYTHON_TYPES.get(name, ())}


def compile_custom_schema(text: str) -> "Validator":
    """Compile a schema that the vault's owner wrote, or raise ValueError.

    It can refer only to itself, so nothing is ever fetched.
    """
    from jsonschema import Draft202012Validator, SchemaError, validators
    from referencing import Registry

    schema = json.loads(text)
    if not isinstance(schema, dict) or not isinstance(schema.get("$schema", ""), str):
        raise ValueError("it is not a JSON Schema object")
    kind = validators.validator_for(schema, default=Draft202012Validator)
    try:
        kind.check_schema(schema)
    except SchemaError as error:
        raise ValueError(error.message) from None
    return kind(schema, registry=Registry(), format_checker=_formats())


def custom_schema_problems(validator: "Validator", values: dict[str, Any]) -> list[Problem]:
    """Check a note's properties against the owner's schema, whatever their letter case."""
    from referencing.exceptions import Unresolvable

    names = {name.lower(): name for name in _names_in(validator.schema)}
    try:
        errors = list(validator.iter_errors({names.get(k, k): v for k, v in values.items()}))
    except (Unresolvable, RecursionError):
        raise ValueError("a `$ref` in it leads outside it, or round in a circle") from None
    return list(dict.fromkeys(problem for error in errors for problem in _explain_any(error)))


@cache
def load_schema(name: str) -> dict[str, Any]:
    """Load the schema of that name from `data/`."""
    file = Path(__file__).parent / "data" / f"{name}.schema.json"
    return dict(json.loads(file.read_bytes()))


@cache
def _validator(name: str) -> "Draft202012Validator":
    from jsonschema import Draft202012Validator

    return Draft202012Validator(load_schema(name), format_checker=_formats())


def _names_in(schema: Any) -> Iterator[str]:
    """Yield the property names that a schema mentions anywhere, as it spells them."""
    if isinstance(schema, dict):
        for key in ("properties", "required"):
            names = schema.get(key)
            if isinstance(names, dict | list):
                yield from (name for name in names if isinstance(name, str))
        schema = list(schema.values())
    if isinstance(schema, list):
        for part in schema:
            yield from _names_in(part)


def _formats() -> "FormatChecker":
    from jsonschema import FormatChecker

    formats = FormatChecker()
    formats.checks("date")(lambda value: not isinstance(value, str) or bool(date_value(value)))
    return formats


def _explain_any(error: "ValidationError") -> Iterator[Problem]:
    """Word an error from an owner's schema, which may use any keyword."""
    schema: Any = error.schema
    if error.validator in ("required", "type", "enum") and "title" not in schema:
        yield from _explain(error)
    else:
        key = str(next(iter(error.absolute_path), ""))
        yield Problem((key,), f"{f'`{key}`' if key else 'The properties'}: {error.message[:200]}.")


def _explain(error: "ValidationError") -> Iterator[Problem]:
    """Word an error from one of our schemas."""
    path = [str(part + 1) if isinstance(part, int) else part for part in error.absolute_path]
    schema: Any = error.schema
    instance: Any = error.instance
    if error.validator == "required":
        for name in (name for name in schema["required"] if name not in instance):
            expected = _expected(schema.get("properties", {}).get(name, {}))
            yield Problem((*path, name), f"`{'.'.join([*path, name])}` is missing; add {expected}.")
    elif error.validator == "additionalProperties":
        known = schema.get("properties", {})
        for name in (name for name in instance if name not in known):
            hint = did_you_mean(name, known) or f" Use one of: {', '.join(known)}."
            message = f"`{'.'.join([*path, name])}` is not known.{hint}"
            yield Problem((*path, name), message, is_unknown_name=True)
    else:
        shown = "empty" if instance is None else json.dumps(instance, ensure_ascii=False)[:60]
        subject = f"`{'.'.join(path)}`" if path else "The content"
        expected = _expected(schema)
        yield Problem(
            tuple(path),
            f"{subject} is {shown}; it must be {expected}.",
            without_value=f"{subject} must be {expected}.",
            is_quoted_number=_is_quoted_number(schema, instance),
        )


def _is_quoted_number(schema: Any, value: Any) -> bool:
    kinds = schema.get("type", []) if isinstance(schema, dict) else []
    wants_number = "number" in kinds or "integer" in kinds
    return wants_number and isinstance(value, str) and value.replace(".", "").isdecimal()


def _expected(schema: Any) -> str:
    """Describe the values that a schema allows, such as "a whole number from 1 to 9"."""
    if not isinstance(schema, dict):
        return "a value"
    if "title" in schema:
        return str(schema["title"])
    if "enum" in schema:
        return "one of: " + ", ".join(
            str(option) for option in schema["enum"] if option is not None
        )
    if schema.get("format") == "date":
        return "a date such as 2026-03-14"
    kinds = schema.get("type", [])
    kinds = [kinds] if isinstance(kinds, str) else kinds
    kind = " or ".join(_TYPES[kind] for kind in kinds if kind in _TYPES) or "a value"
    if "maxLength" in schema and not schema.get("minLength"):
        return f"{kind} of up to {schema['maxLength']:,} characters"
    if "maxLength" in schema:
        return f"{kind} of {schema['minLength']} to {schema['maxLength']:,} characters"
    if "maxItems" in schema:
        return f"{kind} of {schema.get('minItems', 0)} to {schema['maxItems']} items"
    if "maximum" in schema and "minimum" in schema:
        return f"{kind} from {schema['minimum']} to {schema['maximum']}"
    return f"{kind} of at least {schema['minimum']}" if "minimum" in schema else kind
