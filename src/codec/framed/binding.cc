#include "codec/framed/binding.h"

#include <algorithm>
#include <unordered_map>

#include "base/error.h"
#include "base/text.h"
#include "codec/column_names.h"
#include "codec/framed/cells.h"
#include "codec/framed/column_fit.h"
#include "codec/inferred_notes.h"
#include "codec/json_parser.h"
#include "codec/text_options.h"

namespace weir::codec {
namespace {

using Kind = Shape::Kind;
using Op = PlanNode::Op;
using Members = std::span<const Shape::Member>;

// The columns of one struct, or of the table, as they are being shared out.
struct Siblings {
  FieldId parent;
  std::vector<Field>& fields;
  size_t depth;
};

class Binder {
 public:
  Binder(const DecoderState& state, const BindRules& rules)
      : state_(state),
        rules_(rules),
        grows_(state.infers || TextOptions::Of(state.options).schema_evolution),
        first_inferred_(FirstInferredId(state).value_or(state.layout.schema->last_id() + 1)),
        columns_(state.layout.schema->columns()),
        last_id_(state.layout.schema->last_id()) {
    VisitFields(columns_, [&](const Field&) { ++field_count_; });
  }

  Binding Bind(Members members) {
    Binding binding{{.op = Op::kRecord, .children = BindAll(members, {{}, columns_, 1})}};
    if (last_id_ == state_.layout.schema->last_id()) return binding;
    binding.grown = state_;
    binding.grown->layout.schema = std::make_shared<const Schema>(std::move(columns_), last_id_);
    binding.grown->keys.merge(added_keys_);
    NoteInferred(first_inferred_, *binding.grown);
    return binding;
  }

 private:
  std::vector<PlanNode> BindAll(Members members, const Siblings& siblings) {
    std::vector<std::optional<size_t>> places = Match(members, siblings);
    if (grows_) AddMissing(members, siblings, places);
    std::vector<PlanNode> nodes;
    for (size_t i = 0; i < members.size(); ++i) {
      if (places[i]) {
        nodes.push_back(BindMember(members[i], siblings.fields[*places[i]], siblings.depth));
      } else if (rules_.language == SchemaType::kAvro) {  // It must be read to find the next.
        const Shape* shape = members[i].shape;
        nodes.push_back(
            {.op = shape->kind == Kind::kNull ? Op::kNull : Op::kOpaque, .shape = shape});
      }
    }
    if (rules_.language == SchemaType::kProtobuf) std::ranges::sort(nodes, {}, &PlanNode::number);
    return nodes;
  }

  // Members choose by their exact names first, and only then by aliases and in another case.
  std::vector<std::optional<size_t>> Match(Members members, const Siblings& siblings) const {
    std::vector<std::optional<size_t>> places(members.size());
    std::vector<bool> taken(siblings.fields.size());
    for (const bool exact : {true, false}) {
      const auto by_name = IndexNames(siblings.fields, exact);
      const auto choose = [&](size_t i, const std::string& name) {
        const auto found = by_name.find(exact || state_.infers ? name : FoldCase(name));
        if (found == by_name.end()) return;
        for (const size_t place : found->second) {
          if (places[i] || taken[place]) continue;
          taken[place] = Takes(siblings.fields[place], *members[i].shape, siblings.depth);
          if (taken[place]) places[i] = place;
        }
      };
      for (size_t i = 0; i < members.size(); ++i) {
        if (members[i].shape->kind == Kind::kNull) continue;
        choose(i, members[i].name);
        if (exact) continue;
        for (const std::string& alias : members[i].aliases) choose(i, alias);
      }
    }
    return places;
  }

  std::unordered_map<std::string, std::vector<size_t>> IndexNames(const std::vector<Field>& fields,
                                                                  bool exact) const {
    std::unordered_map<std::string, std::vector<size_t>> by_name;
    for (size_t place = 0; place < fields.size(); ++place) {
      const auto add = [&](const std::string& name) {
        by_name[exact || state_.infers ? name : FoldCase(name)].push_back(place);
      };
      const auto key = state_.keys.find(fields[place].id);
      add(key != state_.keys.end() ? key->second : fields[place].name);
      if (!exact) std::ranges::for_each(fields[place].aliases, add);
    }
    return by_name;
  }

  bool IsDeclared(const Field& field) const { return field.stated || field.id < first_inferred_; }

  // A declared column is its field's whatever the type, so that a mismatch is reported.
  bool Takes(const Field& field, const Shape& shape, size_t depth) const {
    return IsDeclared(field) || rules_.keyed || Follows(field, shape, depth);
  }

  // Whether an inferred column holds the shape's values, as it is or once promoted.
  bool Follows(const Field& field, const Shape& shape, size_t depth) const {
    const Type wanted = ColumnTypeOf(shape, depth);
    if (!wanted.nested()) return Holds(field.type, wanted) || Promotion(field, wanted).has_value();
    if (field.type.kind != wanted.kind) return false;
    if (wanted.kind == TypeKind::kStruct) return true;
    const std::vector<Shape::Member>& parts = shape.Unwrapped().members;
    for (size_t i = 0; i < parts.size(); ++i) {
      if (!Takes(field.type.children[i], *parts[i].shape, depth + 1)) return false;
    }
    return true;
  }

  std::optional<Type> Promotion(const Field& field, const Type& wanted) const {
    const bool stays = IsDeclared(field) || state_.pinned.contains(field.id) ||
                       state_.unwidenable.contains(field.id) ||
                       (rules_.keyed && field.type.kind == TypeKind::kFloat);
    return stays ? std::nullopt : Promote(field.type, wanted);
  }

  void AddMissing(Members members, const Siblings& siblings,
                  std::vector<std::optional<size_t>>& places) {
    std::vector<size_t> missing;
    std::vector<std::string_view> wishes;
    for (size_t i = 0; i < members.size(); ++i) {
      const std::string& key = members[i].name;
      if (places[i] || members[i].shape->kind == Kind::kNull) continue;
      if (state_.dropped_keys.contains({siblings.parent, key})) continue;
      missing.push_back(i);
      wishes.push_back(key == kKeyMember ? kKeyColumn : std::string_view(key));
    }
    if (missing.empty()) return;
    const auto names = NameFields(wishes, siblings.fields, siblings.parent == FieldId());
    for (size_t i = 0; i < missing.size(); ++i) {
      const Shape::Member& member = members[missing[i]];
      places[missing[i]] = siblings.fields.size();
      siblings.fields.push_back(NewField(names[i], *member.shape, siblings.depth));
      if (names[i] != member.name) added_keys_[siblings.fields.back().id] = member.name;
    }
  }

  // A struct starts with no fields.
  Field NewField(const std::string& name, const Shape& shape, size_t depth) {
    if (++field_count_ > kMaxFields) {
      throw Error(ErrorKind::kInvalid,
                  "its field \"{}\" would give the table more than {} fields; declare the table's "
                  "columns, and take what is wide as JSON",
                  Excerpt(name), kMaxFields);
    }
    Field field{++last_id_, name, ColumnTypeOf(shape, depth)};
    if (rules_.keyed && field.type.kind == TypeKind::kFloat) field.type.kind = TypeKind::kDouble;
    if (!field.type.nested() || field.type.kind == TypeKind::kStruct) return field;
    for (const Shape::Member& part : shape.Unwrapped().members) {
      field.type.children.push_back(NewField(part.name, *part.shape, depth + 1));
    }
    field.type.children[0].required = field.type.kind == TypeKind::kMap;
    return field;
  }

  PlanNode BindMember(const Shape::Member& member, Field& field, size_t depth) {
    PlanNode node = BindShape(*member.shape, field, depth);
    node.member = &member;
    node.number = member.number;
    node.presence = member.presence;
    node.packed = member.packed;
    return node;
  }

  PlanNode BindShape(const Shape& shape, Field& field, size_t depth) {
    PlanNode node{.field = field.id, .shape = &shape};
    if (&shape.Unwrapped() != &shape) {
      if (rules_.language == SchemaType::kJson) return BindShape(shape.Unwrapped(), field, depth);
      node.op = shape.kind == Kind::kUnion ? Op::kOptional : Op::kWrapper;
      for (const Shape::Member& member : shape.members) {
        const bool is_null = member.shape->kind == Kind::kNull;
        node.children.push_back(is_null ? PlanNode() : BindMember(member, field, depth));
      }
      return node;
    }
    const Type wanted = ColumnTypeOf(shape, depth);
    if (shape.kind == Kind::kScalar && BindScalar(node, field)) return node;
    if (wanted.nested() && wanted.kind == field.type.kind) return BindNested(node, field, depth);

    // Only a message has all its bytes in one place.
    const bool is_whole = rules_.language != SchemaType::kProtobuf || shape.kind == Kind::kRecord ||
                          shape.kind == Kind::kAny;
    if (!rules_.as_json && !(is_whole && field.type.logical == "JSON")) {
      throw Error(ErrorKind::kInvalid,
                  "column {} is {}, but the schema's field is {}; change the column's type",
                  field.name, ToSql(field.type), DescribeType(wanted));
    }
    node.op = Op::kOpaque;
    return node;
  }

  bool BindScalar(PlanNode& node, Field& field) {
    const Type& wanted = node.shape->column;
    if (const std::optional<Type> promoted = Promotion(field, wanted)) {
      field.type = *promoted;
      ++last_id_;
    }
    node.op = Op::kScalar;
    node.scalar = ScalarFor(*node.shape, field.type, state_.options);
    if (Converts(node.scalar, field.type) && Agrees(field.type, wanted)) return true;
    node.restated = TakesTextOf(field.type, wanted);
    return node.restated;
  }

  PlanNode BindNested(PlanNode& node, Field& field, size_t depth) {
    const Shape& shape = *node.shape;
    std::vector<Field>& fields = field.type.children;
    if (field.type.kind == TypeKind::kStruct) {
      node.op = shape.kind == Kind::kUnion ? Op::kUnion : Op::kRecord;
      node.children = BindAll(shape.members, {field.id, fields, depth + 1});
      const auto has_no_column = [](const PlanNode& branch) {
        return branch.op == Op::kOpaque && branch.field == FieldId();
      };
      if (node.op == Op::kUnion && !rules_.as_json &&
          std::ranges::any_of(node.children, has_no_column)) {
        throw Error(ErrorKind::kInvalid, "column {} needs a field for each branch of its union",
                    field.name);
      }
      return std::move(node);
    }
    node.op = shape.kind == Kind::kList ? Op::kList : Op::kMap;
    for (size_t i = 0; i < fields.size(); ++i) {
      node.children.push_back(BindMember(shape.members[i], fields[i], depth + 1));
    }
    // Keys that differ on the wire must differ in the column.
    const PlanNode& key = node.children[0];
    if (node.op == Op::kMap && !rules_.as_json &&
        (key.op != Op::kScalar || HasExtra(key.scalar, fields[0].type))) {
      throw Error(ErrorKind::kInvalid, "the keys of column {} must be {}", field.name,
                  ToSql(shape.members[0].shape->column));
    }
    return std::move(node);
  }

  const DecoderState& state_;
  const BindRules& rules_;
  const bool grows_;
  const FieldId first_inferred_;
  std::vector<Field> columns_;
  FieldId last_id_;
  size_t field_count_ = 0;
  std::map<FieldId, std::string> added_keys_;
};

}  // namespace

Binding BindMembers(Members members, const DecoderState& state, const BindRules& rules) {
  return Binder(state, rules).Bind(members);
}

Binding BindValue(const Shape& shape, const DecoderState& state, const BindRules& rules) {
  if (shape.kind == Kind::kRecord) return BindMembers(shape.members, state, rules);
  Binding binding = BindColumn({"value", &shape}, state, rules);
  if (rules.language == SchemaType::kProtobuf && binding.root.field == FieldId()) {
    binding.root.op = Op::kRecord;
  }
  return binding;
}

Binding BindColumn(const Shape::Member& member, const DecoderState& state, const BindRules& rules) {
  Binding binding = BindMembers({&member, 1}, state, rules);
  std::vector<PlanNode> nodes = std::move(binding.root.children);
  binding.root = nodes.empty() ? PlanNode() : std::move(nodes[0]);
  binding.root.member = nullptr;
  return binding;
}

}  // namespace weir::codec
