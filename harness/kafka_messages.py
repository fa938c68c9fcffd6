"""Sends any Kafka request in any version, as Apache Kafka's own message descriptions lay it out.

Those are the JSON files in the Java client's jar, so nothing here shares a mistake with Weir. A
message is a dict under the descriptions' field names. A field left out takes its default.
"""

import functools
import io
import json
import re
import socket
import struct
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self

from harness.java import Java

type Message = dict[str, Any]
type Description = dict[str, Any]

FIXED = {
    **{"bool": "?", "int8": "b", "int16": "h", "uint16": "H", "int32": "i", "int64": "q"},
    **{"float64": "d", "uuid": "16s"},
}


@functools.cache
def descriptions() -> dict[str, Description]:
    [path] = re.findall(r"[^:]*kafka-clients[^:/]*\.jar", Java.of("client4").class_path)
    with zipfile.ZipFile(path) as jar:
        texts = [jar.read(n) for n in jar.namelist() if re.fullmatch(r"common/message/.*json", n)]
    parsed = [json.loads(re.sub(rb"(?m)^\s*//.*", b"", text)) for text in texts]
    return {description["name"]: description for description in parsed}


def versions(text: str) -> range:
    """From "none", "3", "3-5" or "3+"."""
    if text == "none":
        return range(0)
    first, _, last = text.replace("+", "-32767").partition("-")
    return range(int(first), int(last or first) + 1)


def _varint(number: int) -> bytes:
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + _varint(number >> 7)


def _read_varint(stream: io.BytesIO) -> int:
    [byte] = stream.read(1)
    return byte if byte < 128 else byte & 127 | _read_varint(stream) << 7


def _read_fixed(layout: str, stream: io.BytesIO) -> Any:
    return struct.unpack(f">{layout}", stream.read(struct.calcsize(f">{layout}")))[0]


def _default(field: Description) -> Any:
    kind, text = field["type"], str(field.get("default", ""))
    if text == "null":
        return None
    if kind.startswith("[]"):
        return []
    if "int" in kind:
        return int(text or "0", 0)
    simple = {"string": text, "bool": text.lower() == "true", "uuid": bytes(16), "float64": 0.0}
    return {**simple, "bytes": b"", "records": b""}.get(kind, {})


@dataclass(frozen=True)
class _Codec:
    """One message in one version."""

    message: Description
    version: int

    @property
    def flexible(self) -> bool:
        return self.version in versions(self.message["flexibleVersions"])

    def write(self, field: Description, value: Any) -> bytes:
        kind = field["type"]
        if kind in FIXED:
            return struct.pack(f">{FIXED[kind]}", value)
        if kind.startswith("[]"):
            items = [self.write({**field, "type": kind[2:]}, item) for item in value or ()]
            return self._length("i", None if value is None else len(items)) + b"".join(items)
        if kind in ("string", "bytes", "records"):
            data = value.encode() if isinstance(value, str) else value
            size = None if data is None else len(data)
            return self._length("h" if kind == "string" else "i", size) + (data or b"")
        if unknown := value.keys() - {member["name"] for member in self._members(field)}:
            raise KeyError(f"{field['name']} has no fields {unknown}")
        parts = [self.write(f, value.get(f["name"], _default(f))) for f in self._untagged(field)]
        return b"".join(parts) + (b"\0" if self.flexible else b"")

    def read(self, field: Description, stream: io.BytesIO) -> Any:
        kind = field["type"]
        if kind in FIXED:
            return _read_fixed(FIXED[kind], stream)
        if not kind.startswith("[]") and kind not in ("string", "bytes", "records"):
            return self._read_structure(field, stream)
        layout = "h" if kind == "string" else "i"
        size = _read_varint(stream) - 1 if self.flexible else _read_fixed(layout, stream)
        if size < 0:
            if not self._nullable(field):
                raise ValueError(f"{field['name']} may not be null in version {self.version}")
            return None
        if kind.startswith("[]"):
            item = {**field, "type": kind[2:], "nullableVersions": "none"}
            return [self.read(item, stream) for _ in range(size)]
        return stream.read(size).decode() if kind == "string" else stream.read(size)

    def _read_structure(self, field: Description, stream: io.BytesIO) -> Message | None:
        if self._nullable(field) and _read_fixed("b", stream) < 0:
            return None
        value = {member["name"]: self.read(member, stream) for member in self._untagged(field)}
        tagged = {member["tag"]: member for member in self._members(field) if "tag" in member}
        for _ in range(_read_varint(stream) if self.flexible else 0):
            member = tagged[_read_varint(stream)]
            value[member["name"]] = self.read(member, io.BytesIO(stream.read(_read_varint(stream))))
        return value

    def _length(self, layout: str, size: int | None) -> bytes:
        size = -1 if size is None else size
        return _varint(size + 1) if self.flexible else struct.pack(f">{layout}", size)

    def _nullable(self, field: Description) -> bool:
        return self.version in versions(field.get("nullableVersions", "none"))

    def _members(self, field: Description) -> Any:
        common = {shared["name"]: shared for shared in self.message.get("commonStructs", ())}
        return (field if "fields" in field else common[field["type"]])["fields"]

    def _untagged(self, field: Description) -> Iterator[Description]:
        for member in self._members(field):
            if "tag" not in member and self.version in versions(member["versions"]):
                yield member


class Connection:
    def __init__(self, address: str) -> None:
        host, _, port = address.rpartition(":")
        self._socket = socket.create_connection((host, int(port)), timeout=120)
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._stream = self._socket.makefile("rb")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._stream.close()
        self._socket.close()

    def call(self, api: str, version: int, /, **fields: Any) -> Message:
        """`call("Metadata", 12, Topics=None)`. The answer must end where its description does."""
        request = _Codec(descriptions()[f"{api}Request"], version)
        response = _Codec(descriptions()[f"{api}Response"], version)
        header = struct.pack(">hhih4s", request.message["apiKey"], version, 1, 4, b"test")
        frame = header + bytes(request.flexible) + request.write(request.message, fields)
        self._socket.sendall(struct.pack(">i", len(frame)) + frame)

        if not (size := self._stream.read(4)):
            raise ConnectionError(f"the broker hung up on {api} version {version}")
        stream = io.BytesIO(self._stream.read(int.from_bytes(size)))
        stream.seek(5 if response.flexible and api != "ApiVersions" else 4)
        answer: Message = response.read(response.message, stream)
        if rest := stream.read():
            raise ValueError(f"{len(rest)} bytes follow the answer to {api} version {version}")
        return answer

    def served(self) -> dict[str, range]:
        """The versions of each API that the broker offers and the descriptions know."""
        offered = {api["ApiKey"]: api for api in self.call("ApiVersions", 0)["ApiKeys"]}
        served = {}
        for name, request in descriptions().items():
            if request["type"] == "request" and (api := offered.get(request["apiKey"])):
                known = versions(request["validVersions"])
                first, stop = max(known.start, api["MinVersion"]), api["MaxVersion"] + 1
                served[name.removesuffix("Request")] = range(first, min(known.stop, stop))
        return served
