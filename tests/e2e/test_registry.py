"""The registry's API, through Confluent's own client."""

import json

import pytest
from confluent_kafka.schema_registry import Schema, SchemaReference
from confluent_kafka.schema_registry.error import SchemaRegistryError

from harness.serializers import registry

ID = {"name": "id", "type": "long"}
ZONE = {"name": "zone", "type": "string"}
ZONE_OR_DEFAULT = ZONE | {"default": ""}


def avro(*fields, name="R", references=()):
    text = json.dumps({"type": "record", "name": name, "fields": fields})
    return Schema(text, "AVRO", list(references))


def code_of(call, *arguments, **options):
    with pytest.raises(SchemaRegistryError) as refusal:
        call(*arguments, **options)
    code = refusal.value.error_code
    assert str(code).startswith(str(refusal.value.http_status_code))
    return code


def test_one_schema_has_one_id_however_it_is_spaced(shared_server, name):
    client, schema = registry(shared_server), avro(ID, name=name)
    spaced = Schema(json.dumps(json.loads(schema.schema_str), indent=2, sort_keys=True), "AVRO")
    first = client.register_schema(name, schema)
    assert client.register_schema(name, spaced) == first
    assert client.register_schema(f"{name}/é", spaced) == first
    second = client.register_schema(name, avro(ID, ZONE_OR_DEFAULT, name=name))

    client = registry(shared_server)
    assert client.get_versions(name) == [1, 2]
    assert client.get_latest_version(name).schema_id == second
    assert client.lookup_schema(name, spaced).version == 1
    assert client.get_schema(first).schema_str == schema.schema_str
    assert client.get_subjects_by_schema_id(first) == [name, f"{name}/é"]
    assert client.get_subjects(subject_prefix=name, offset=1) == [f"{name}/é"]


def test_errors_have_confluents_codes(shared_server, name):
    client = registry(shared_server)
    assert code_of(client.get_versions, name) == 40401
    client.register_schema(name, avro(ID))
    assert code_of(client.get_version, name, 2) == 40402
    assert code_of(client.get_version, name, 0) == 42202
    assert code_of(client.get_schema, 999_999) == 40403
    assert code_of(client.lookup_schema, name, avro(ZONE)) == 40403
    assert code_of(client.register_schema, name, avro(ID, ZONE)) == 409
    assert code_of(client.get_compatibility, name) == 40408
    assert code_of(client.set_compatibility, name, "SIDEWAYS") == 42203
    for text, kind in [("{", "AVRO"), ('"nope"', "AVRO"), ("message", "PROTOBUF"), ("7", "JSON")]:
        assert code_of(client.register_schema, name, Schema(text, kind)) == 42201
    assert code_of(client.register_schema, name, Schema("[" * 5000 + "]" * 5000, "AVRO")) == 42201


@pytest.mark.parametrize(
    ("level", "accepted"),
    [
        ("NONE", [True, True, True]),
        ("BACKWARD", [True, True, False]),
        ("BACKWARD_TRANSITIVE", [False, True, False]),
        ("FORWARD", [True, True, True]),
        ("FORWARD_TRANSITIVE", [True, False, True]),
        ("FULL", [True, True, False]),
        ("FULL_TRANSITIVE", [False, False, False]),
    ],
)
def test_each_level_checks_its_versions_in_its_directions(shared_server, name, level, accepted):
    client, optional_id = registry(shared_server), ID | {"default": 0}
    client.register_schema(name, avro(ID))
    client.register_schema(name, avro(optional_id, ZONE_OR_DEFAULT))
    client.set_compatibility(name, level)
    assert client.get_compatibility(name) == level
    candidates = [avro(ID, ZONE), avro(ZONE_OR_DEFAULT), avro(ID, ZONE | {"name": "new"})]
    assert [client.test_compatibility_all_versions(name, one) for one in candidates] == accepted


def test_deletes_are_soft_then_hard_and_spare_what_is_referred_to(shared_server, name):
    client, part = registry(shared_server), f"{name}_part"
    part_id = client.register_schema(part, avro(ID, name=part))
    whole = avro({"name": "p", "type": part}, references=[SchemaReference(part, part, 1)])
    whole_id = client.register_schema(name, whole)
    assert client.get_referenced_by(part, 1) == [whole_id]
    assert code_of(client.delete_subject, part) == 42206
    assert code_of(client.delete_version, name, 1, permanent=True) == 40407

    assert client.delete_subject(name) == [1]
    assert code_of(client.delete_subject, name) == 40404
    assert name not in client.get_subjects()
    assert name in client.get_subjects(deleted=True)
    assert registry(shared_server).get_schema(whole_id).references == whole.references
    assert client.delete_subject(name, permanent=True) == [1]
    assert code_of(registry(shared_server).get_schema, whole_id) == 40403

    assert client.delete_version(part, 1) == 1
    again = registry(shared_server).register_schema_full_response(part, avro(ID, name=part))
    assert (again.schema_id, again.version) == (part_id, 2)


def test_all_of_it_outlasts_a_kill_and_a_stop(server):
    client = registry(server)
    client.set_compatibility(level="FULL")
    ids = [client.register_schema(subject, avro(ID, name=subject)) for subject in "ab"]
    client.delete_subject("b")
    client.delete_subject("b", permanent=True)
    client.update_mode("a", "READONLY")
    for kill in (True, False):
        server.restart(kill=kill)
        client = registry(server)
        assert client.get_compatibility() == "FULL"
        assert client.get_subjects(deleted=True) == ["a"]
        assert code_of(client.register_schema, "a", avro(ID, ZONE_OR_DEFAULT, name="a")) == 42205
    assert client.register_schema("c", avro(ID, name="c")) == ids[1] + 1
