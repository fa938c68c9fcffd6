"""Confluent's registry client, and Protobuf classes made from the text of .proto files."""

import subprocess
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from confluent_kafka.schema_registry import Schema, SchemaRegistryClient
from confluent_kafka.serialization import MessageField, SerializationContext
from google.protobuf import (
    descriptor_pb2,
    descriptor_pool,
    message_factory,
)

from harness.server import Server


def registry(server: Server) -> Any:
    """A new client, so with nothing in its cache."""
    return SchemaRegistryClient({"url": server.http_url})


def register(server: Server, subject: str, text: str, kind: str) -> None:
    registry(server).register_schema(subject, Schema(text, kind))


def of_value(topic: str) -> Any:
    return SerializationContext(topic, MessageField.VALUE)


def of_key(topic: str) -> Any:
    return SerializationContext(topic, MessageField.KEY)


def descriptor_set(files: Mapping[str, str]) -> bytes:
    """What protoc makes of the files, by their names, with all that they import."""
    with tempfile.TemporaryDirectory() as directory:
        for name, text in files.items():
            Path(directory, name).write_text(text)
        command = ["protoc", "--include_imports", "--descriptor_set_out=set", *files]
        subprocess.run(command, cwd=directory, check=True)
        return Path(directory, "set").read_bytes()


def message_class(name: str, files: Mapping[str, str]) -> Any:
    pool = descriptor_pool.DescriptorPool()
    for file in descriptor_pb2.FileDescriptorSet.FromString(descriptor_set(files)).file:
        pool.Add(file)
    return message_factory.GetMessageClass(pool.FindMessageTypeByName(name))
