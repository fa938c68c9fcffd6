#include "sql/duck/tag_reads.h"

#include "base/text.h"
#include "sql/duck/entries.h"
#include "sql/duck/failures.h"
#include "table/table.h"
#include "table/tags.h"

namespace weir::sql::duck {

TaggedRows ReadTagged(const table::TablePtr& table, const std::string& tag) {
  if (table->definition()->is_lake()) throw NotSupported("a tag of a lake table");
  const std::vector<table::Tag> tags = table::ListTags(*table);
  const auto found = std::ranges::find(tags, tag, &table::Tag::name);
  if (found == tags.end()) {
    throw Failure(kUndefinedObject, "{} has no tag \"{}\"", table->name(), tag);
  }
  return {found->version, table::ReadTag(table, tag)};
}

std::optional<std::string> TagIn(optional_ptr<duckdb::BoundAtClause> at) {
  if (!at || at->GetValue().IsNull()) return std::nullopt;
  const LogicalType& type = at->GetValue().type();
  if (type.id() != LogicalTypeId::STRUCT || duckdb::StructType::GetChildName(type, 0) != "tag") {
    return std::nullopt;
  }
  const Value& name = duckdb::StructValue::GetChildren(at->GetValue())[0];
  return name.IsNull() ? "" : name.ToString();
}

CatalogEntry* FindTaggedEntry(ClientContext& context, duckdb::SchemaCatalogEntry& schema,
                              const std::string& name, const std::string& tag) {
  Scope& scope = Scope::Of(context);
  const table::TablePtr table = scope.reader().definitions()->FindTable({schema.name, name});
  if (table == nullptr) {
    CatalogEntry* other = FindEntry(context, schema, name);
    if (other == nullptr || other->type == CatalogType::VIEW_ENTRY) return other;
    throw Failure(kWrongObjectType, "{} has no tags to read with AT", name);
  }

  // While a statement is only described, its parameters are made up.
  if (scope.describing &&
      std::ranges::count(table::ListTags(*table), tag, &table::Tag::name) == 0) {
    return FindEntry(context, schema, name);
  }
  return scope.Remember(fmt::format("tag{0}{1}{0}{2}", '\0', table->id(), tag), [&] {
    TaggedRows tagged = ReadTagged(table, tag);
    ScanBinding rows;
    rows.origin = {.table = table, .at = tagged.version};
    rows.scan = std::make_shared<const table::Scan>(std::move(tagged.rows));
    SchemaPtr columns = rows.scan->layout.schema;
    return Scope::EntryPtr(make_uniq<TableEntry>(schema, std::move(columns), std::move(rows)));
  });
}

}  // namespace weir::sql::duck
