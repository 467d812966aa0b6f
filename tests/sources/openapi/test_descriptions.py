import copy
import io
import json
import zipfile
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import settings as tried
from hypothesis import strategies as st

from tests.support.openapi import body, description, fields, parameter, ref
from tests.support.sources import write_files
from toolbooth.errors import ToolboothError
from toolbooth.policy.sources import OpenApiConfig
from toolbooth.settings import Settings
from toolbooth.sources.base import Context
from toolbooth.sources.openapi.source import OpenApiSource

FILES = {
    "api/openapi.json": json.dumps(description({"POST /pets": body({"$ref": "parts/my%20pet.yaml#/Pet"})})),
    "api/parts/my pet.yaml": "Pet: {properties: {name: {$ref: '#/Name'}, age: {$ref: ../age.yaml}}}"
    "\nName: {type: string}",
    "api/age.yaml": "type: integer",
}


def uploaded(data, **limits):
    return OpenApiSource(
        "shop", OpenApiConfig(kind="openapi", spec="upload:1"), Settings(**limits), lambda _: data
    )


def zipped(files):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    return buffer.getvalue()


def types(found):
    return {
        name: each["type"] for name, each in json.loads(found.definitions[0].published)["properties"].items()
    }


def test_one_broken_operation_is_skipped_with_its_reason(described):
    broken = {
        "POST /a": body(ref("Gone")),
        "POST /b": body(ref("Loop")),
        "GET /c": {"parameters": [{"name": "q"}]},
        "GET /../d": {},
    }
    api = described(
        {f"GET /things{n}": {} for n in range(299)} | broken, components={"schemas": {"Loop": ref("Loop")}}
    )
    assert len(api.tools) == 299
    assert api.found.skipped == [
        "POST /a: The reference #/components/schemas/Gone leads to nothing.",
        "POST /b: The reference #/components/schemas/Loop leads back to itself.",
        "GET /c: The parameter 'q' does not say where it goes (`in`).",
        "GET /../d: Its path would lead out of the base URL.",
    ]


def test_several_files_are_read_from_a_folder_a_server_or_a_zip(opened, upstream, tmp_path):
    write_files(tmp_path, FILES)
    upstream.answers = {
        f"GET /{name.replace(' ', '%20')}": (200, text.encode()) for name, text in FILES.items()
    }
    sources = [
        opened("shop", kind="openapi", spec=f"{root}/api/openapi.json").source
        for root in (tmp_path, upstream.url)
    ]
    for source in (*sources, uploaded(zipped(FILES))):
        found = source.discover()
        assert types(found) == {"name": "string", "age": "integer"}
        assert source.discover(unless=found.digest) is None


def test_a_change_to_any_file_changes_the_digest(opened, tmp_path):
    write_files(tmp_path, FILES)
    source = opened("shop", kind="openapi", spec=str(tmp_path / "api/openapi.json")).source
    digest = source.discover().digest
    write_files(tmp_path, {"api/age.yaml": "type: string"})
    assert types(source.discover(unless=digest))["age"] == "string"


def test_a_servers_failure_to_give_one_file_fails_the_discovery(opened, upstream):
    upstream.answers, upstream.otherwise = {"GET /api": (200, FILES["api/openapi.json"].encode())}, (503, b"")
    with pytest.raises(ToolboothError, match="answered 503"):
        opened("shop", kind="openapi", spec=f"{upstream.url}/api").source.discover()


def test_no_reference_is_followed_out_of_the_folder_or_the_origin(opened, upstream, tmp_path):
    outside = [
        "../outside.yaml",
        "link.yaml",
        f"{tmp_path}/outside.yaml",
        f"file://{tmp_path}/outside.yaml",
        f"{upstream.url}/a",
    ]
    text = json.dumps(description({f"POST /a{n}": body({"$ref": each}) for n, each in enumerate(outside)}))
    write_files(tmp_path, {"api/openapi.json": text, "outside.yaml": "type: string"})
    (tmp_path / "api/link.yaml").symlink_to(tmp_path / "outside.yaml")
    found = opened("shop", kind="openapi", spec=str(tmp_path / "api/openapi.json")).found
    assert [line.endswith("outside the description's folder.") for line in found.skipped] == [True] * 5
    assert f"{upstream.url}/a" in found.skipped[-1] and not upstream.received
    assert not uploaded(text.encode()).discover().definitions
    assert not uploaded(zipped({"openapi.json": text})).discover().definitions

    other_origin = upstream.url.replace("127.0.0.1", "localhost")
    upstream.answers["GET /api"] = description({"POST /a": body({"$ref": f"{other_origin}/a"})})
    assert (
        "outside the description's origin"
        in opened("shop", kind="openapi", spec=f"{upstream.url}/api").found.skipped[0]
    )
    assert len(upstream.received) == 1


@pytest.mark.parametrize(
    ("data", "said"),
    [
        (b"", "not an OpenAPI description"),
        (b"<html>Sign in</html>", "not an OpenAPI description"),
        (b"swaggerVersion: '1.2'", "has version 1.2"),
        (b"openapi: 3.0.0\npaths: [", "line 3|line 2"),
        (b"PK\3\4", "zip cannot be read"),
        (zipped({"a.txt": ""}), "holds no .json or .yaml"),
        (
            zipped({"a.yaml": "openapi: 3.0.0", "b.yaml": "swagger: '2.0'"}),
            "several descriptions: a.yaml, b.yaml",
        ),
        (zipped({"a.json": " " * 5000}), "TOOLBOOTH_MAX_DESCRIPTION_SIZE"),
        (b" " * 5000, "TOOLBOOTH_MAX_DESCRIPTION_SIZE"),
        (b"openapi: 3.0.0\npaths: {/a: {get: {}, put: {}, post: {}}}", "TOOLBOOTH_MAX_OPERATIONS"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_unusable_description_is_refused_with_the_cause(data, said):
    with pytest.raises(ToolboothError, match=said):
        uploaded(data, max_description_size=4000, max_operations=2).discover()


def test_the_order_of_keys_changes_no_tool():
    whole = description({"PUT /a/{id}": body(fields("b", "a", b={"type": "string"}, a={"minimum": 1}))})
    one, other = (uploaded(json.dumps(whole, sort_keys=sort).encode()).discover() for sort in (False, True))
    assert one.definitions[0].digest == other.definitions[0].digest


PET = fields(
    "name",
    name={"type": "string", "enum": ["a"], "nullable": True},
    kids={"type": "array", "items": ref("Pet")},
)
SAMPLE = description(
    {
        "PUT /pets/{id}": {
            "operationId": "updatePet",
            "tags": ["pets"],
            "summary": "A",
            "parameters": [parameter("id", "path", style="simple")],
        }
        | body({"allOf": [ref("Pet")], "oneOf": [fields(a={}), fields(b={})]}),
        "PATCH /pets/{id}": body(
            ref("Pet"), "multipart/form-data", encoding={"name": {"contentType": "text/plain"}}
        ),
        "POST /pets": {"consumes": ["a/b"], "parameters": [{"name": "a", "in": "formData", "type": "file"}]},
        "GET /pets": {
            "responses": {"200": {"schema": ref("Pet")}},
            "parameters": [parameter("limit", schema={"maximum": 9})],
        },
    },
    servers=[{"url": "/{v}", "variables": {"v": {"default": "1"}}}],
    components={"schemas": {"Pet": PET}, "securitySchemes": {"a": {"name": "k"}}},
)
ODD = [
    None,
    True,
    7,
    "",
    "_",
    "{",
    [],
    [[]],
    [None],
    {},
    {"": {}},
    {"$ref": "#"},
    {"$ref": "\0"},
    {"$ref": "#/paths"},
]


def places(node):
    for key, each in (
        node.items() if isinstance(node, dict) else enumerate(node) if isinstance(node, list) else ()
    ):
        yield node, key
        yield from places(each)


@tried(max_examples=400)
@given(st.integers(0, len(list(places(SAMPLE))) - 1), st.sampled_from(ODD))
def test_an_odd_value_anywhere_gives_tools_or_a_clear_error(place, odd):
    node, key = list(places(changed := copy.deepcopy(SAMPLE)))[place]
    node[key] = odd
    source = uploaded(json.dumps(changed).encode())
    with suppress(ToolboothError):
        for tool in source.discover().definitions:
            with suppress(ToolboothError):
                source.plan(tool, dict.fromkeys(tool.schema["properties"], "a"), Context("helpdesk"))
