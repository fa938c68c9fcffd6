#include "codec/framed/framed_format.h"

#include "base/error.h"
#include "base/text.h"
#include "codec/framed/avro.h"
#include "codec/framed/binding.h"
#include "codec/framed/frames.h"
#include "codec/framed/json_filler.h"
#include "codec/framed/protobuf.h"
#include "codec/shredder.h"

namespace weir::codec {
namespace {

// Of the keys or values with one frame, under the table's present schema.
struct FrameReader {
  Frame frame;
  PlanNode root;
  std::set<FieldId> fields;  // All that it sets.

  std::string usual_residual;
  std::unique_ptr<Shredder> shredder;  // Of JSON objects.
};

void CollectFields(const PlanNode& node, std::set<FieldId>& fields) {
  fields.insert(node.field);
  for (const PlanNode& child : node.children) CollectFields(child, fields);
}

// A JSON object goes to the columns that its schema was bound to, and to no others that happen to
// have its keys. Declared columns are all open to it, but for the one of the record's key.
DecoderState ForShredding(DecoderState state, const std::set<FieldId>& bound) {
  const auto hide = [&](const Field& field) {
    if (!bound.contains(field.id)) state.keys[field.id] = "\xff";
  };
  if (state.infers) VisitFields(state.layout.schema->columns(), hide);
  for (const Field& column : state.layout.schema->columns()) {
    if (FoldCase(column.name) == kKeyColumn) hide(column);
  }
  state.infers = false;
  state.notes.clear();
  state.options.erase("schema_evolution");
  return state;
}

class FramedFormat final : public RecordFormat {
 public:
  explicit FramedFormat(RowTarget& target) : target_(target) { NoteSchema(); }

  std::optional<std::string> Add(const Record& record, const Origin& origin,
                                 const char* readable_end) override {
    const FrameReader* value = nullptr;
    try {
      const FrameReader* key = nullptr;
      do {  // Each may grow the schema, and so outdate the other.
        evolved_ = false;
        value = nullptr;
        value = &ValueReader(*record.value, origin.version);
        key = KeyReader(record, origin.version);
      } while (evolved_);
      if (key != nullptr && value->fields.contains(key->root.field)) key = nullptr;
      if (value->shredder) {
        AddObject(*value, key, record, origin, readable_end);
      } else {
        AddDecoded(*value, key, record, origin);
      }
      return std::nullopt;
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::kInvalid) throw;
      target_.rows().Abandon();
      return value != nullptr ? value->frame.Blame(error.what()) : error.what();
    }
  }

  void FillWithoutValue(const Record& record, const Origin& origin) override {
    FillKey(KeyReader(record, origin.version), record);
  }

 private:
  void AddDecoded(const FrameReader& value, const FrameReader* key, const Record& record,
                  const Origin& origin) {
    RowBuilder& rows = target_.rows();
    Decode(value, *record.value, row_);
    FillKey(key, record);
    if (has_required_) CheckRequired(rows.layout().schema->columns(), rows.columns(), slot());
    rows.Commit(record, origin, ResidualOf(value, *record.value), row_.value_bytes + KeyBytes(key));
  }

  void AddObject(const FrameReader& value, const FrameReader* key, const Record& record,
                 const Origin& origin, const char* readable_end) {
    const auto object = parser_.ParseObject(record.value->substr(kFrameBytes), readable_end);
    if (!object) throw Error(ErrorKind::kInvalid, "{}", parser_.fault());
    Shredder& shredder = *value.shredder;
    if (shredder.Shred(*object, *record.value, target_.state(), kFrameBytes) != Fit::kFits) {
      throw Error(ErrorKind::kInvalid, "{}", shredder.reason());
    }
    const auto is_keys = [&](const FieldNode& column) {
      return column.id == key->root.field && shredder.Gave(column);
    };
    if (key != nullptr && std::ranges::none_of(shredder.columns(), is_keys)) FillKey(key, record);
    shredder.Commit(record, origin);
  }

  void Decode(const FrameReader& reader, std::string_view bytes, RowFiller& row) {
    const std::string_view payload = bytes.substr(reader.frame.bytes.size());
    row.Start(payload.size());
    if (reader.frame.schema->type == SchemaType::kAvro) {
      WireInput in = row.Input(payload);
      DecodeAvro(reader.root, in, slot(), row);
      in.RequireDone();
    } else if (reader.frame.schema->type == SchemaType::kProtobuf) {
      DecodeProtobuf(reader.root, payload, slot(), row);
    } else {
      FillFromJson(reader.root, payload, slot(), parser_, row);
      row.odd = true;
    }
  }

  // `__key` has the bytes, so a key that does not fit costs its record nothing but this column.
  void FillKey(const FrameReader* key, const Record& record) {
    if (key == nullptr) return;
    try {
      Decode(*key, *record.key, key_row_);
    } catch (const Error&) {
      key->root.builder->Truncate(slot());
    }
  }
  size_t KeyBytes(const FrameReader* key) const {
    return key != nullptr ? key_row_.value_bytes : 0;
  }

  std::string_view ResidualOf(const FrameReader& reader, std::string_view value) {
    const std::string_view usual = reader.usual_residual;
    if (!row_.odd && !row_.needs_trace && row_.extras.view().empty()) return usual;
    residual_.Truncate(0);
    if (row_.odd) {
      PutVarint(static_cast<uint64_t>(ResidualKind::kVerbatim), residual_);
      residual_.Append(value);
    } else {
      residual_.Append(usual.substr(0, usual.size() - 1));
      PutSized(row_.needs_trace ? row_.trace.view() : "", residual_);
      residual_.Append(row_.extras.view());
    }
    return residual_.view();
  }

  const FrameReader& ValueReader(std::string_view value, Version version) {
    if (const FrameReader* known = values_.Find(value)) return *known;
    const Frame frame = Frame::Of(value, target_.state(), version);
    try {
      return values_.Add(BindFrame(frame, value));
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::kInvalid) throw;
      throw Error(ErrorKind::kInvalid, "{}", frame.Blame(error.what()));
    }
  }

  FrameReader BindFrame(const Frame& frame, std::string_view value) {
    const SchemaType type = frame.schema->type;
    const BindRules rules{.language = type, .as_json = type == SchemaType::kJson};
    FrameReader reader = Adopt(frame, value, BindValue(*frame.shape, target_.state(), rules));
    if (type != SchemaType::kJson) {
      ByteWriter out(reader.usual_residual);
      out.Varint(static_cast<uint64_t>(type == SchemaType::kAvro ? ResidualKind::kAvro
                                                                 : ResidualKind::kProtobuf));
      out.Sized(frame.bytes);
      out.Sized(ToProgram(reader.root));
      out.Sized("");
    } else if (reader.root.field == FieldId()) {
      reader.shredder =
          std::make_unique<Shredder>(ForShredding(target_.state(), reader.fields), target_.rows());
    }
    return reader;
  }

  // Null if the key has no schema, or no column.
  const FrameReader* KeyReader(const Record& record, Version version) try {
    if (!record.key || !FramedId(*record.key)) return nullptr;
    const FrameReader* reader = keys_.Find(*record.key);
    if (reader == nullptr) {
      const DecoderState& state = target_.state();
      if (!Frame::Resolves(*record.key, state, version)) return nullptr;
      const Frame frame = Frame::Of(*record.key, state, version);
      Shape::Member member{std::string(kKeyMember), frame.shape};
      if (!state.infers) member.aliases.emplace_back(kKeyColumn);
      const BindRules rules{.language = frame.schema->type};
      reader = &keys_.Add(Adopt(frame, *record.key, BindColumn(member, state, rules)));
    }
    return reader->root.builder != nullptr ? reader : nullptr;
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kInvalid) throw;
    return nullptr;
  }

  // Only bytes that decode may grow the table's schema.
  FrameReader Adopt(const Frame& frame, std::string_view bytes, Binding binding) {
    if (binding.grown) {
      frame.ToJson(bytes, parser_, row_.json);
      values_.Clear();
      keys_.Clear();
      target_.Evolve(std::move(*binding.grown));
      NoteSchema();
      evolved_ = true;
    }
    FrameReader reader{frame, std::move(binding.root)};
    LinkPlan(reader.root, target_.rows().layout().schema->columns(), target_.rows().columns());
    CollectFields(reader.root, reader.fields);
    return reader;
  }

  void NoteSchema() {
    has_required_ = std::ranges::any_of(target_.state().layout.schema->columns(), &Field::required);
  }

  size_t slot() const { return target_.rows().row_count(); }

  RowTarget& target_;
  ByFrame<FrameReader> values_;
  ByFrame<FrameReader> keys_;
  bool has_required_ = false;
  bool evolved_ = false;
  RowFiller row_;
  RowFiller key_row_;
  ByteBuffer residual_;
  JsonParser parser_;
};

}  // namespace

std::optional<Format> FormatOfFramed(std::string_view value, const DecoderState& state,
                                     Version version) try {
  if (!FramedId(value)) return std::nullopt;
  const Frame frame = Frame::Of(value, state, version);
  JsonParser parser;
  std::string json;
  frame.ToJson(value, parser, json);
  if (frame.schema->type == SchemaType::kJson) return Format::kJsonSchema;
  return frame.schema->type == SchemaType::kAvro ? Format::kAvro : Format::kProtobuf;
} catch (const Error&) {
  return std::nullopt;
}

std::unique_ptr<RecordFormat> MakeFramedFormat(RowTarget& target) {
  return std::make_unique<FramedFormat>(target);
}

}  // namespace weir::codec
