// A message prints as its struct does, less the fields that would be null.
#include <algorithm>
#include <map>

#include "codec/framed/protobuf.h"
#include "codec/string_text.h"

namespace weir::codec {
namespace {

using Kind = Shape::Kind;
using WireValues = std::vector<WireValue>;  // Those of messages are their bytes.

class ProtobufJson {
 public:
  ProtobufJson(size_t max_bytes, std::string& out) : max_bytes_(max_bytes), out_(out) {}

  // A message that comes in several parts is their merger.
  void PrintMessage(const Shape& shape, std::span<const WireValue> parts, size_t depth) {
    if (++depth > kMaxValueDepth) RefuseDepth();
    const std::vector<WireValues> fields = Gather(shape, parts);
    const bool is_object = shape.kind == Kind::kRecord;
    if (is_object) out_ += '{';
    const size_t start = out_.size();
    for (size_t i = 0; i < fields.size(); ++i) {
      const Shape::Member& member = shape.members[i];
      if (fields[i].empty() && member.presence == Presence::kIfSet) continue;
      if (out_.size() > start && !is_object) break;
      if (out_.size() > start) out_ += ',';
      if (is_object) {
        PrintString(member.name, 0, out_);
        out_ += ':';
      }
      PrintField(*member.shape, fields[i], depth);
    }
    if (is_object) out_ += '}';
    if (out_.size() == start) out_ += "null";
  }

 private:
  // The values of each member.
  std::vector<WireValues> Gather(const Shape& shape, std::span<const WireValue> parts) {
    const std::vector<Shape::Member>& members = shape.members;
    std::vector<WireValues> fields(members.size());
    std::map<std::string_view, size_t> chosen;  // Of each oneof.
    for (const WireValue& part : parts) {
      for (WireInput in(part.bytes, odd_); !in.done();) {
        Spend(members.size() / 16);
        const Tag tag = in.NextTag();
        const auto member = std::ranges::find(members, tag.number, &Shape::Member::number);
        const auto place = static_cast<size_t>(member - members.begin());
        if (member == members.end() || !Read(*member->shape, tag, in, fields[place])) {
          in.SkipField(tag);
        } else if (!member->oneof.empty()) {
          const size_t before =
              std::exchange(chosen.emplace(member->oneof, place).first->second, place);
          if (before != place) fields[before].clear();
        }
      }
    }
    Spend(members.size());
    return fields;
  }

  // False if the field does not come in this wire type.
  bool Read(const Shape& field, Tag tag, WireInput& in, WireValues& values) {
    const Shape& value = field.kind == Kind::kList ? *field.members[0].shape : field;
    const bool is_scalar = value.kind == Kind::kScalar;
    if (tag.type == (is_scalar ? WireTypeOf(value.scalar.encoding) : WireType::kSized)) {
      values.push_back(is_scalar ? in.Value(value.scalar) : WireValue{.bytes = in.Sized()});
      return true;
    }
    if (field.kind != Kind::kList || tag.type != WireType::kSized) return false;
    for (WireInput run(in.Sized(), odd_); !run.done();) values.push_back(run.Value(value.scalar));
    return true;
  }

  void PrintField(const Shape& shape, std::span<const WireValue> values, size_t depth) {
    Spend(0);
    if (shape.name == "google.protobuf.NullValue") {
      out_ += "null";
    } else if (shape.kind == Kind::kScalar) {
      PrintJsonScalar(shape, values.empty() ? WireValue() : values.back(), out_);
    } else if (shape.kind == Kind::kList || shape.kind == Kind::kMap) {
      out_ += shape.kind == Kind::kList ? '[' : '{';
      for (const WireValue& value : values) {
        if (&value != values.data()) out_ += ',';
        if (shape.kind == Kind::kMap) PrintEntry(shape, value, depth);
        if (shape.kind == Kind::kList) PrintField(*shape.members[0].shape, {&value, 1}, depth);
      }
      out_ += shape.kind == Kind::kList ? ']' : '}';
    } else {
      PrintMessage(shape, values, depth);
    }
  }

  void PrintEntry(const Shape& map, const WireValue& entry, size_t depth) {
    const std::vector<WireValues> fields = Gather(map, {&entry, 1});
    const Shape& key = *map.members[0].shape;
    const std::string_view quote = key.scalar.meaning == Meaning::kText ? "" : "\"";
    out_ += quote;
    PrintField(key, fields[0], depth);
    out_ += quote;
    out_ += ':';
    PrintField(*map.members[1].shape, fields[1], depth);
  }

  // Work that prints nothing counts as bytes too.
  void Spend(size_t steps) {
    steps_ += steps;
    if (out_.size() + steps_ > max_bytes_) RefuseExpansion();
  }

  const size_t max_bytes_;
  std::string& out_;
  size_t steps_ = 0;
  bool odd_ = false;
};

}  // namespace

void ProtobufToJson(const Shape& shape, std::string_view payload, size_t max_bytes,
                    std::string& out) {
  const WireValue whole{.bytes = payload};
  ProtobufJson(max_bytes, out).PrintMessage(shape, {&whole, 1}, 0);
}

}  // namespace weir::codec
