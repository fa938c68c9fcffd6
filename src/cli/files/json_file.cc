#include "cli/files/json_file.h"

#include <fmt/format.h>

#include "cli/files/json_survey.h"
#include "cli/files/json_values.h"
#include "cli/files/utf8_text.h"
#include "sql/line_splitter.h"

namespace weir::cli {
namespace {

class JsonStream final : public RecordFile {
 public:
  JsonStream(Pieces bytes, FileFormat format, const LoadContext& context,
             std::vector<ColumnNeed> needs = {})
      : text_(std::move(bytes), context.options.encoding),
        notify_(context.notify),
        needs_(std::move(needs)) {
    if (format == FileFormat::kJson) values_.emplace([this] { return text_.Read(); });
  }

  std::vector<ColumnNeed> Needs() const override { return needs_; }

  std::string_view Read() override {
    const std::string_view lines = values_ ? values_->Read() : text_.Read();
    if (lines.empty() && text_.guessed()) notify_(kGuessedEncoding);
    return lines;
  }

 private:
  Utf8Text text_;
  std::optional<JsonValues> values_;
  Notify notify_;
  std::vector<ColumnNeed> needs_;
};

std::vector<ColumnNeed> SurveyJson(Pieces bytes, FileFormat format, const LoadContext& context) {
  JsonSurvey survey;
  sql::LineSplitter lines([&](std::string_view line, int64_t /*number*/) { survey.Add(line); });
  JsonStream stream(std::move(bytes), format,
                    {context.options, context.columns, [](std::string_view /*notice*/) {}});
  for (std::string_view piece = stream.Read(); !piece.empty(); piece = stream.Read()) {
    lines.Feed(piece);
    context.checking();
  }
  lines.Finish();
  std::vector<ColumnNeed> needs = survey.Needs();
  if (const std::optional<std::string> field = survey.FindRounded(); field && needs.empty()) {
    context.notify(fmt::format(
        "field {} has more digits than a DOUBLE holds; to keep them, declare it as DECIMAL",
        *field));
  }
  return needs;
}

}  // namespace

std::unique_ptr<RecordFile> OpenJsonFile(const std::function<Pieces()>& from_start,
                                         FileFormat format, const LoadContext& context) {
  std::vector<ColumnNeed> needs;
  if (context.makes_table) needs = SurveyJson(from_start(), format, context);
  return std::make_unique<JsonStream>(from_start(), format, context, std::move(needs));
}

std::unique_ptr<RecordFile> OpenJsonStream(Pieces bytes, FileFormat format,
                                           const LoadContext& context) {
  return std::make_unique<JsonStream>(std::move(bytes), format, context);
}

}  // namespace weir::cli
