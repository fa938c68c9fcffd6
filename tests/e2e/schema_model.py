"""What a table should hold after random writes and changes of its columns.

Every value is a small number, whatever its column's type, so all compare as floats. There are
fields at three levels: in the row, in the struct `s`, and in the structs of the list `l`.
"""

import json
from dataclasses import dataclass, field
from itertools import count

WIDER = {
    "INTEGER": ["BIGINT", "DOUBLE", "DECIMAL(12,2)", "VARCHAR"],
    "BIGINT": ["DOUBLE", "DECIMAL(30,2)", "VARCHAR"],
    "FLOAT": ["DOUBLE", "VARCHAR"],
    "DECIMAL(12,2)": ["DECIMAL(30,2)", "DECIMAL(20,4)", "VARCHAR"],
}
LEVELS = ("", "s.", "l.")


@dataclass(eq=False)
class Field:
    name: str
    type: str
    keys: list[str] = field(default_factory=list)  # Its name, and those that it had.

    def __post_init__(self):
        self.keys.append(self.name)


@dataclass(frozen=True)
class Row:
    record: bytes | None  # None if SQL wrote it.
    values: list  # By Field: those of the row, of `s`, and of each element of `l`.


class Model:
    def __init__(self, random, inferred):
        self.random = random
        self.names = (f"c{n}" for n in count())
        types = ["BIGINT", "DOUBLE"] if inferred else list(WIDER)
        self.fields = {level: [Field(next(self.names), t) for t in types] for level in LEVELS}
        self.dropped = {level: [] for level in LEVELS}
        self.rows = {}

    def declaration(self):
        top, s, element = (
            ", ".join(f"{f.name} {f.type}" for f in self.fields[level]) for level in LEVELS
        )
        return f"{top}, s STRUCT({s}), l STRUCT({element})[]"

    def _number(self, of):
        whole = self.random.randrange(-99, 100)
        return whole if "INT" in of.type else whole + 0.25

    def _object(self, level, full):
        members = [
            (self.random.choice(f.keys), self._number(f))
            for f in self.fields[level]
            if full or self.random.random() < 0.8
        ]
        members += [(key, 7) for key in self.dropped[level] if self.random.random() < 0.3]
        return dict(members if full else self.random.sample(members, len(members)))

    def record(self, key, full=False):
        """With `full` it has every field, in order, for a table that infers them."""
        elements = [self._object("l.", full) for _ in range(self.random.randrange(full, 4))]
        body = {"id": key, **self._object("", full), "s": self._object("s.", full), "l": elements}
        return json.dumps(body, separators=self.random.choice([(",", ":"), None])).encode()

    def decode(self, record):
        body = json.loads(record)
        objects = [("", body), ("s.", body["s"]), *(("l.", one) for one in body["l"])]
        return Row(
            record,
            [
                {f: members[key] for f in self.fields[level] for key in f.keys if key in members}
                for level, members in objects
            ],
        )

    def insert(self, table, key):
        top, s = ({f: self._number(f) for f in self.fields[level]} for level in LEVELS[:2])
        self.rows[key] = Row(None, [top, s])
        struct = ", ".join(f"{f.name}: {value}" for f, value in s.items())
        names = ", ".join(f.name for f in top)
        values = ", ".join(map(str, top.values()))
        return f"INSERT INTO {table} (id, {names}, s, l) VALUES ({key}, {values}, {{{struct}}}, [])"

    def alter(self):
        """Makes a change, and returns its SQL."""
        level = self.random.choice(LEVELS)
        fields, dropped = self.fields[level], self.dropped[level]
        one = self.random.choice(fields)
        path = level + one.name
        action = self.random.choice(["add", "drop", "rename", "widen"])
        if action == "drop" and len(fields) > 1:
            fields.remove(one)
            dropped += one.keys
            return f"DROP COLUMN {path}"
        if action == "rename":
            one.name = next(self.names)
            one.keys.append(one.name)
            return f"RENAME COLUMN {path} TO {one.name}"
        if action == "widen" and one.type in WIDER:
            one.type = self.random.choice(WIDER[one.type])
            return f"ALTER COLUMN {path} TYPE {one.type}"
        # Old records have values for a name that comes back, so its type must hold them all.
        if dropped and self.random.random() < 0.5:
            fields.append(Field(dropped.pop(), self.random.choice(["FLOAT", "DECIMAL(12,2)"])))
        else:
            fields.append(Field(next(self.names), self.random.choice(list(WIDER))))
        return f"ADD COLUMN {level}{fields[-1].name} {fields[-1].type}"

    def expected(self, rows):
        def named(level, values):
            return {f.name: values.get(f) for f in self.fields[level]}

        return {
            key: {
                "id": key,
                **named("", row.values[0]),
                "s": named("s.", row.values[1]),
                "l": [named("l.", element) for element in row.values[2:]],
            }
            for key, row in rows.items()
        }


def as_numbers(value):
    if isinstance(value, dict):
        return {name: as_numbers(v) for name, v in value.items() if not name.startswith("__")}
    if isinstance(value, list):
        return [as_numbers(element) for element in value]
    return None if value is None else float(value)
