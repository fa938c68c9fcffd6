#include "schema/schema_change.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "base/text.h"
#include "schema/promotion.h"
#include "schema/type_map.h"

namespace weir {
namespace {

using enum TypeKind;

// Inferred names may differ by letter case beyond ASCII alone, so the exact one comes first.
const Field* FindNamed(const std::vector<Field>& fields, const std::string& name) {
  auto found = std::ranges::find(fields, name, &Field::name);
  if (found == fields.end()) {
    found = std::ranges::find(fields, FoldCase(name),
                              [](const Field& field) { return FoldCase(field.name); });
  }
  return found == fields.end() ? nullptr : &*found;
}

bool IsCollection(const Type& type) { return type.kind == kList || type.kind == kMap; }

// A name feeds one field, so the others give it up.
void ClaimName(std::vector<Field>& siblings, const std::string& name) {
  for (Field& sibling : siblings) {
    std::erase_if(sibling.aliases,
                  [&](const std::string& alias) { return FoldCase(alias) == FoldCase(name); });
  }
}

void MarkStated(Field& field) {
  field.stated = true;
  for (Field& child : field.type.children) MarkStated(child);
}

// Makes one change in a copy of a schema's columns.
class Editor {
 public:
  Editor(const Schema& schema, const SchemaChange& change)
      : schema_(schema), change_(change), last_id_(schema.last_id()) {}

  SchemaPtr Run() && {
    if (change_.kind == SchemaChange::Kind::kAdd) {
      Add(StructAt(std::span(change_.path).first(change_.path.size() - 1)), change_.path.back(),
          change_.type);
    } else {
      Change(Find(change_.path));
    }
    CheckColumns(root_.children);
    return std::make_shared<const Schema>(std::move(root_.children),
                                          std::max(last_id_, schema_.last_id() + 1));
  }

 private:
  struct Place {
    Type& parent;
    Field& field;
  };

  Place Find(std::span<const std::string> path) {
    const std::vector<const Field*> steps = FindPath(schema_, path);
    if (steps.empty()) {
      throw Error(ErrorKind::kNotFound, "there is no column {}", fmt::join(path, "."));
    }
    const auto child_of = [](Type& parent, const Field* step) -> Field& {
      return *std::ranges::find(parent.children, step->id, &Field::id);
    };
    Type* parent = &root_;
    for (const Field* step : std::span(steps).first(steps.size() - 1)) {
      parent = &child_of(*parent, step).type;
    }
    return {*parent, child_of(*parent, steps.back())};
  }

  Type& StructAt(std::span<const std::string> path) {
    Type* type = path.empty() ? &root_ : &Find(path).field.type;
    while (IsCollection(*type)) type = &type->children.back().type;
    if (type->kind != kStruct) Refuse(fmt::format("{} is not a STRUCT", fmt::join(path, ".")));
    return *type;
  }

  void Add(Type& parent, const std::string& name, const Type& type) {
    ClaimName(parent.children, name);
    Field& field = parent.children.emplace_back(Field{.name = name, .type = type});
    NumberAfresh(field, last_id_);
    MarkStated(field);
  }

  void Change(Place place) {
    using enum SchemaChange::Kind;
    const auto steps = FindPath(schema_, change_.path);
    for (size_t i = 1; i < steps.size(); ++i) {
      if (steps[i - 1]->type.kind == kMap && steps[i] == steps[i - 1]->type.children.data()) {
        Refuse("the keys of a MAP cannot change");
      }
    }
    if (change_.kind == kRetype) return Retype(place.field, change_.type);
    if (change_.kind == kAllowNull) {
      place.field.required = false;
    } else if (place.parent.kind != kStruct) {
      Refuse("it is not a field of a STRUCT");
    } else if (change_.kind == kRename) {
      Rename(place);
    } else if (place.parent.children.size() == 1) {
      Refuse(&place.parent == &root_ ? "it is the only column" : "it is its STRUCT's only field");
    } else {
      std::erase_if(place.parent.children,
                    [id = place.field.id](const Field& field) { return field.id == id; });
    }
  }

  void Rename(Place place) const {
    Field& field = place.field;
    std::vector<std::string> aliases = field.aliases;
    ClaimName(place.parent.children, change_.name);
    for (const std::string& name : {field.name, change_.name}) {
      if (std::ranges::count(aliases, name) == 0) aliases.push_back(name);
    }
    field.aliases = std::move(aliases);
    field.name = change_.name;
  }

  void Retype(Field& field, const Type& type) {
    field.stated = true;
    if (field.type.nested() && field.type.kind == type.kind) return RetypeChildren(field, type);
    const Promotion promotion = PromotionOf(field.type, type);
    if (promotion == Promotion::kNone) {
      Refuse(fmt::format(
          "{} does not hold every {}. To read the records anew, drop the column, add it with that "
          "type, and run ALTER TABLE ... REPARSE",
          weir::ToSql(type), weir::ToSql(field.type)));
    }
    if (promotion == Promotion::kRewritten) {
      field.former_ids.push_back(field.id);
      field.id = ++last_id_;
    }
    field.type = type;
  }

  void RetypeChildren(Field& field, const Type& type) {
    std::vector<Field>& children = field.type.children;
    if (type.kind == kMap && weir::ToSql(children[0].type) != weir::ToSql(type.children[0].type)) {
      Refuse("the keys of a MAP cannot change");
    }
    if (type.kind != kStruct) return Retype(children.back(), type.children.back().type);

    const auto folded = [](const Field& child) { return FoldCase(child.name); };
    auto [lacking, wanted] = std::ranges::mismatch(children, type.children, {}, folded, folded);
    if (lacking != children.end()) {
      Refuse(fmt::format("the new type must begin with the fields that {} has, in their order",
                         field.name));
    }
    for (size_t i = 0; i < children.size(); ++i) Retype(children[i], type.children[i].type);
    for (; wanted != type.children.end(); ++wanted) Add(field.type, wanted->name, wanted->type);
  }

  [[noreturn]] void Refuse(std::string_view reason) const {
    throw Error(ErrorKind::kInvalid, "cannot {}: {}", change_.ToSql(), reason);
  }

  const Schema& schema_;
  const SchemaChange& change_;
  Type root_{.kind = kStruct, .children = schema_.columns()};
  FieldId last_id_;
};

}  // namespace

std::string SchemaChange::ToSql() const {
  const std::string column = fmt::format("COLUMN {}", fmt::join(path, "."));
  switch (kind) {
    case Kind::kAdd:
      return "ADD " + column;
    case Kind::kDrop:
      return "DROP " + column;
    case Kind::kRename:
      return fmt::format("RENAME {} TO {}", column, name);
    case Kind::kRetype:
      return fmt::format("ALTER {} TYPE {}", column, weir::ToSql(type));
    case Kind::kAllowNull:
      break;
  }
  return fmt::format("ALTER {} DROP NOT NULL", column);
}

std::vector<const Field*> FindPath(const Schema& schema, std::span<const std::string> path) {
  std::vector<const Field*> steps;
  while (!path.empty()) {
    const Type* parent = steps.empty() ? nullptr : &steps.back()->type;
    const Field* next = FindNamed(parent != nullptr ? parent->children : schema.columns(), path[0]);
    if (next != nullptr) {
      path = path.subspan(1);
    } else if (parent != nullptr && IsCollection(*parent)) {
      next = &parent->children.back();
    } else {
      return {};
    }
    steps.push_back(next);
  }
  return steps;
}

SchemaPtr ApplyChange(const Schema& schema, const SchemaChange& change) {
  return Editor(schema, change).Run();
}

}  // namespace weir
