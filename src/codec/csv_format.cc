#include "codec/csv_format.h"

#include <nlohmann/json.hpp>

#include <algorithm>

#include "base/text.h"
#include "codec/csv_text.h"
#include "codec/json_parser.h"
#include "codec/residual.h"
#include "codec/scalar_text.h"
#include "codec/text_options.h"
#include "codec/utf8.h"
#include "schema/type_map.h"

namespace weir::codec {
namespace {

using enum TypeKind;

// {"least": how many fields a record must have, "ids": the field id at each place}
constexpr std::string_view kPlacesNote = "csv/places";

std::string_view WithoutSpaces(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(' '), text.size()));
  return text.substr(0, text.find_last_not_of(' ') + 1);
}

// CSV's writers pad and sign numbers, and spell truth, in more ways than JSON allows.
std::string AsJsonSpellsIt(TypeKind kind, std::string_view text) {
  if (kind == kBoolean) {
    const std::string word = FoldCase(text);
    if (word == "t" || word == "1") return "true";
    return word == "f" || word == "0" ? "false" : word;
  }
  if (kind > kDecimal) return std::string(text);
  std::string number = text.starts_with('-') ? "-" : "";
  if (text.starts_with('-') || text.starts_with('+')) text.remove_prefix(1);
  while (text.size() > 1 && text[0] == '0' && text[1] >= '0' && text[1] <= '9')
    text.remove_prefix(1);
  if (text.starts_with('-')) return "";
  if (text.starts_with('.')) number += '0';
  return number += text;
}

struct CsvPlaces {
  std::vector<std::optional<size_t>> columns;  // The one at each place. Nothing: it was dropped.
  size_t least_fields = 0;
};

// Gives the columns that have no place yet the next ones, and notes that.
CsvPlaces FindPlaces(DecoderState& state) {
  const std::vector<Field>& columns = state.layout.schema->columns();
  std::string& note = state.notes[std::string(kPlacesNote)];
  nlohmann::json noted = {{"least", columns.size()}, {"ids", nlohmann::json::array()}};
  if (!note.empty()) noted = nlohmann::json::parse(note);
  CsvPlaces places{.least_fields = noted.at("least").get<size_t>()};
  std::vector<bool> placed(columns.size());
  for (const nlohmann::json& id : noted.at("ids")) {
    const auto column = std::ranges::find_if(
        columns, [&](const Field& field) { return field.Continues(FieldId(id.get<int32_t>())); });
    std::optional<size_t>& place = places.columns.emplace_back();
    if (column != columns.end()) placed[place.emplace(column - columns.begin())] = true;
  }
  for (size_t i = 0; i < columns.size(); ++i) {
    if (placed[i]) continue;
    places.columns.emplace_back(i);
    noted["ids"].push_back(columns[i].id.value());
  }
  note = noted.dump();
  state.styles.resize(state.layout.schema->last_id().value() + 1);
  return places;
}

// Whether some value of the type is empty, or has the delimiter or a quote.
bool MayNeedQuotes(TypeKind kind, char delimiter) {
  return kind == kString || kind == kBinary ||
         (delimiter == ':' && kind >= kTime && kind <= kTimestampTz);
}

class CsvFormat final : public RecordFormat {
 public:
  explicit CsvFormat(RowTarget& target)
      : target_(target), options_(TextOptions::Of(target.state().options)) {}

  std::optional<std::string> Add(const Record& record, const Origin& origin,
                                 const char* /*readable_end*/) override {
    if (places_.columns.empty()) places_ = FindPlaces(target_.state());
    if (std::optional<std::string> fault = Split(*record.value)) return fault;
    residual_.StartProgram();
    literal_ = record.value->data();
    for (size_t place = 0; place < places_.columns.size(); ++place) {
      if (!places_.columns[place]) continue;
      if (std::optional<std::string> misfit = Take(place, *places_.columns[place])) {
        target_.rows().Abandon();
        return misfit;
      }
    }
    residual_.Write({.literal = {literal_, record.value->end()}});
    stored_.assign(1, static_cast<char>(ResidualKind::kCsv)) += residual_.view();
    target_.rows().Commit(record, origin, stored_, record.value->size());
    return std::nullopt;
  }

 private:
  std::optional<std::string> Split(std::string_view text) {
    constexpr std::string_view kMark = "\xef\xbb\xbf";
    if (text.starts_with(kMark)) text.remove_prefix(kMark.size());
    if (!IsUtf8(text)) return fmt::format("byte {} is not UTF-8", Utf8PrefixBytes(text));
    const CsvSplit split = SplitCsvRecord(text, {.delimiter = options_.delimiter}, fields_);
    if (!split.ok()) return "the value is not CSV: " + split.Fault();
    if (split.bytes < text.size()) return "the value has more than one row; send a record for each";
    if (fields_.size() >= places_.least_fields && fields_.size() <= places_.columns.size())
      return std::nullopt;
    return fmt::format(
        "the table takes {} fields, but the record has {}; mend the record, or the table's columns "
        "or delimiter",
        places_.columns.size(), fields_.size());
  }

  // Says why not, if the column does not take the field at that place.
  std::optional<std::string> Take(size_t place, size_t index) {
    const Field& column = target_.state().layout.schema->columns()[index];
    const CsvField field = place < fields_.size() ? fields_[place] : CsvField();
    const std::string_view text = field.Text(unquoted_);
    const bool is_text = column.type.kind == kString && IsQuoted(column.type);
    const bool is_null = is_text || column.type.kind == kBinary ? text.empty() && !field.quoted
                                                                : WithoutSpaces(text).empty();
    if (is_null && column.required) {
      return fmt::format("column {} is NOT NULL, but its field is empty", column.name);
    }
    Style& style = target_.state().styles[column.id.value()];
    if (is_null) {
      if (place < fields_.size() && text.empty() && !field.quoted) Refer(column, field, style);
      return std::nullopt;
    }
    const Reading reading = Read(column.type, text, style);
    if (!reading.fits) return DescribeCsvMisfit(column, text);
    target_.rows().columns()[index].SetCell(target_.rows().row_count(), cell_);
    if (reading.style) Refer(column, field, style = *reading.style);
    return std::nullopt;
  }

  Reading Read(const Type& type, std::string_view text, Style preferred) {
    if (type.kind == kString && !IsQuoted(type) && !parser_.ParseValue(text, text.end())) return {};
    const Reading exact = ReadScalar(type, text, preferred, cell_, options_.epoch_unit);
    if (exact.fits || type.kind == kString || type.nested()) return exact;
    const std::string respelled = AsJsonSpellsIt(type.kind, WithoutSpaces(text));
    return {.fits = ReadScalar(type, respelled, preferred, cell_, options_.epoch_unit).fits};
  }

  void Refer(const Field& column, const CsvField& field, Style style) {
    const size_t quote = field.quoted ? 1 : 0;
    residual_.Write({.literal = {literal_, field.written.begin() - quote},
                     .opcode = field.quoted ? Opcode::kQuoted : Opcode::kBare,
                     .field = column.id,
                     .style = style});
    literal_ = field.written.end() + quote;
  }

  static std::string DescribeCsvMisfit(const Field& column, std::string_view text) {
    if (column.type.nested()) {
      return fmt::format("column {} is nested, which no field of CSV is; declare it as JSON",
                         column.name);
    }
    return fmt::format(
        "column {} is {}, but the value is \"{}\"; mend the record, or declare the column with a "
        "type that holds it",
        column.name, Excerpt(ToSql(column.type)), Excerpt(text));
  }

  RowTarget& target_;
  const TextOptions options_;
  CsvPlaces places_;

  // Of the record in hand.
  std::vector<CsvField> fields_;
  const char* literal_ = nullptr;  // Where the text starts that is not yet in the residual.
  ResidualWriter residual_;
  std::string stored_;
  std::string unquoted_;
  std::string cell_;
  JsonParser parser_;
};

}  // namespace

std::unique_ptr<RecordFormat> MakeCsvFormat(RowTarget& target) {
  return std::make_unique<CsvFormat>(target);
}

std::string CsvResidualOfRows(DecoderState& state) {
  const char delimiter = TextOptions::Of(state.options).delimiter;
  const CsvPlaces places = FindPlaces(state);
  ResidualWriter program;
  std::string literal;
  for (const std::optional<size_t>& place : places.columns) {
    if (&place != places.columns.data()) literal += delimiter;
    const Field* column = place ? &state.layout.schema->columns()[*place] : nullptr;
    if (column == nullptr || column->type.nested()) continue;
    program.Write(
        {.literal = literal,
         .opcode = MayNeedQuotes(column->type.kind, delimiter) ? Opcode::kQuoted : Opcode::kBare,
         .field = column->id,
         .style = NaturalStyle(column->type)});
    literal.clear();
  }
  program.Write({.literal = literal});
  return static_cast<char>(ResidualKind::kCsv) + std::string(program.view());
}

}  // namespace weir::codec
