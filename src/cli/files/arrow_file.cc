#include "cli/files/arrow_file.h"

#include <arrow/record_batch.h>
#include <arrow/type.h>

#include "base/error.h"
#include "base/units.h"
#include "cli/files/arrow_values.h"
#include "cli/files/csv_header.h"

namespace weir::cli {
namespace {

constexpr size_t kArrowPieceBytes = 256_KiB;

}  // namespace

void ArrowFile::SetSchema(const arrow::Schema& schema) { fields_ = FieldsOfArrow(schema.fields()); }

std::vector<ColumnNeed> ArrowFile::Needs() const {
  std::vector<ColumnNeed> needs;
  needs.reserve(fields_.size());
  for (const Field& field : fields_) needs.push_back({.name = field.name, .type = field.type});
  return needs;
}

std::vector<std::string> ArrowFile::Start(const std::vector<Field>& columns) {
  std::vector<std::string> names;
  names.reserve(fields_.size());
  for (const Field& field : fields_) names.push_back(field.name);
  const std::vector<const Field*> matched = MatchColumns(names, columns);
  std::vector<std::string> lacking;
  for (size_t i = 0; i < names.size(); ++i) {
    prefixes_.push_back(MemberPrefix(matched[i] != nullptr ? matched[i]->name : names[i], i == 0));
    if (matched[i] == nullptr) lacking.push_back(names[i]);
  }
  if (!columns.empty() && lacking.size() == names.size()) {
    throw Error(ErrorKind::kInvalid, "it has none of the table's columns");
  }
  return lacking;
}

std::string_view ArrowFile::Read() {
  for (lines_.clear(); lines_.size() < kArrowPieceBytes;) {
    if (row_ < row_count_) {
      PrintRow();
      continue;
    }
    arrays_.clear();
    const std::shared_ptr<arrow::RecordBatch> batch = NextBatch();
    if (batch == nullptr) break;
    arrays_ = batch->columns();
    row_count_ = batch->num_rows();
    row_ = 0;
  }
  return lines_;
}

void ArrowFile::PrintRow() {
  lines_ += '{';
  for (size_t i = 0; i < fields_.size(); ++i) {
    lines_ += prefixes_[i];
    ArrowPrinter printer(lines_);
    printer.Print(*arrays_[i], fields_[i].type, row_);
    if (printer.saw_nanos() && cut_.insert(i).second) {
      notify_(fmt::format("column {} has nanoseconds, which SQL sees cut to microseconds",
                          fields_[i].name));
    }
  }
  lines_ += "}\n";
  ++row_;
}

}  // namespace weir::cli
