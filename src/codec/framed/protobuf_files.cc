#include "codec/framed/protobuf_files.h"

#include <google/protobuf/compiler/parser.h>
#include <google/protobuf/io/tokenizer.h>
#include <google/protobuf/io/zero_copy_stream_impl_lite.h>

#include <algorithm>
#include <array>

#include "base/error.h"
#include "base/text.h"

namespace weir::codec {
namespace {

namespace pb = google::protobuf;

struct GivenFile {
  std::string_view name;
  std::string_view package;
  std::string_view types;
};

constexpr std::string_view kConfluentDecimal =
    "message Decimal { bytes value = 1; uint32 precision = 2; int32 scale = 3; }";

// The wire layout of the common types that serializers do not register and libprotobuf lacks.
constexpr auto kGivenFiles = std::to_array<GivenFile>({
    {"google/type/date.proto", "google.type",
     "message Date { int32 year = 1; int32 month = 2; int32 day = 3; }"},
    {"google/type/timeofday.proto", "google.type",
     "message TimeOfDay { int32 hours = 1; int32 minutes = 2; int32 seconds = 3; "
     "int32 nanos = 4; }"},
    {"google/type/money.proto", "google.type",
     "message Money { string currency_code = 1; int64 units = 2; int32 nanos = 3; }"},
    {"google/type/latlng.proto", "google.type",
     "message LatLng { double latitude = 1; double longitude = 2; }"},
    {"google/type/decimal.proto", "google.type", "message Decimal { string value = 1; }"},
    {"google/type/dayofweek.proto", "google.type",
     "enum DayOfWeek { DAY_OF_WEEK_UNSPECIFIED = 0; MONDAY = 1; TUESDAY = 2; WEDNESDAY = 3; "
     "THURSDAY = 4; FRIDAY = 5; SATURDAY = 6; SUNDAY = 7; }"},
    {"google/type/month.proto", "google.type",
     "enum Month { MONTH_UNSPECIFIED = 0; JANUARY = 1; FEBRUARY = 2; MARCH = 3; APRIL = 4; "
     "MAY = 5; JUNE = 6; JULY = 7; AUGUST = 8; SEPTEMBER = 9; OCTOBER = 10; NOVEMBER = 11; "
     "DECEMBER = 12; }"},
    {"confluent/type/decimal.proto", "confluent.type", kConfluentDecimal},
    {"confluent/types/decimal.proto", "confluent.type", kConfluentDecimal},
});

// Keeps the first error of the parser or the linker.
class FirstFault final : public pb::io::ErrorCollector, public pb::DescriptorPool::ErrorCollector {
 public:
  void RecordError(int line, pb::io::ColumnNumber column, absl::string_view message) override {
    if (text_.empty()) text_ = fmt::format("line {}, column {}: {}", line + 1, column + 1, message);
  }
  void RecordError(absl::string_view, absl::string_view element, const pb::Message*, ErrorLocation,
                   absl::string_view message) override {
    if (text_.empty()) text_ = fmt::format("{}: {}", element, message);
  }

  bool found() const { return !text_.empty(); }
  [[noreturn]] void Throw() const { throw Error(ErrorKind::kInvalid, "{}", text_); }

 private:
  std::string text_;
};

// The linker lets any name be unknown, so that a file may import one that is only taken as given.
void RequireKnownTypes(const pb::Descriptor& message) {
  for (int i = 0; i < message.field_count(); ++i) {
    const pb::Descriptor* type = message.field(i)->message_type();
    if (type == nullptr || !type->is_placeholder()) continue;
    throw Error(ErrorKind::kInvalid, "{}: the type {} is not defined",
                message.field(i)->full_name(), type->full_name());
  }
  for (int i = 0; i < message.nested_type_count(); ++i) RequireKnownTypes(*message.nested_type(i));
}

}  // namespace

std::optional<std::string> DescriptorIn(std::string_view text) {
  std::string packed(text);
  std::erase_if(packed, [](char c) { return c == ' ' || c == '\n' || c == '\r' || c == '\t'; });
  return packed.empty() ? std::nullopt : FromBase64(packed);
}

pb::FileDescriptorProto ParseProtoFile(std::string_view text) {
  pb::FileDescriptorProto file;
  if (const std::optional<std::string> bytes = DescriptorIn(text)) {
    if (file.ParseFromString(*bytes)) return file;
    throw Error(ErrorKind::kInvalid, "it is neither a .proto file nor a descriptor in base64");
  }
  FirstFault fault;
  pb::io::ArrayInputStream stream(text.data(), static_cast<int>(text.size()));
  pb::io::Tokenizer tokens(&stream, &fault);
  pb::compiler::Parser parser;
  parser.RecordErrorsTo(&fault);
  if (!parser.Parse(&tokens, &file) || fault.found()) fault.Throw();
  return file;
}

ProtoFiles::ProtoFiles() { pool_.AllowUnknownDependencies(); }

const pb::FileDescriptor& ProtoFiles::Add(pb::FileDescriptorProto file, std::string_view name) {
  if (const pb::FileDescriptor* added = pool_.FindFileByName(name)) return *added;
  file.set_name(std::string(name));
  file.clear_source_code_info();
  bool whole = true;
  for (const std::string& import : file.dependency()) whole &= Import(import);
  FirstFault fault;
  const pb::FileDescriptor* linked = pool_.BuildFileCollectingErrors(file, &fault);
  if (linked == nullptr) fault.Throw();
  for (int i = 0; whole && i < linked->message_type_count(); ++i) {
    RequireKnownTypes(*linked->message_type(i));
  }
  return *linked;
}

bool ProtoFiles::Import(const std::string& name) {
  if (pool_.FindFileByName(name) != nullptr) return true;
  const auto* given = std::ranges::find(kGivenFiles, name, &GivenFile::name);
  if (given != kGivenFiles.end()) {
    Add(ParseProtoFile(
            fmt::format("syntax = \"proto3\"; package {}; {}", given->package, given->types)),
        name);
    return true;
  }
  if (name.starts_with("google/type/") || name.starts_with("confluent/")) return false;

  // Other libraries of this process add their files to that pool too.
  const pb::FileDescriptor* built_in =
      name.starts_with("google/protobuf/")
          ? pb::DescriptorPool::generated_pool()->FindFileByName(name)
          : nullptr;
  if (built_in == nullptr) {
    throw Error(ErrorKind::kInvalid, "it imports \"{:.200}\", which was not given with it", name);
  }
  pb::FileDescriptorProto file;
  built_in->CopyTo(&file);
  Add(std::move(file), name);
  return true;
}

}  // namespace weir::codec
