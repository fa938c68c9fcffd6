#include "postgres/requests.h"

#include "postgres/errors.h"

namespace weir::postgres {

std::string_view FieldReader::Take(size_t bytes) {
  if (bytes > reader_.rest().size()) {
    Fail<FatalError>(sql::kProtocolViolation, "a message ends in the middle of a field");
  }
  return reader_.Bytes(bytes);
}

void FieldReader::operator()(Format& format) {
  int16_t code = 0;
  (*this)(code);
  format = Format{code};
  if (format != Format::kText && format != Format::kBinary) {
    Fail<FatalError>(sql::kProtocolViolation, "unknown format code {}", code);
  }
}

void FieldReader::operator()(std::string_view& text) {
  text = Take(reader_.rest().find('\0'));
  Take(1);
}

void FieldReader::operator()(std::optional<std::string_view>& value) {
  int32_t length = 0;
  (*this)(length);
  if (length != -1) value = Take(static_cast<uint32_t>(length));
}

void FieldReader::RequireEnd() const {
  if (!reader_.done())
    Fail<FatalError>(sql::kProtocolViolation, "bytes follow a message's last field");
}

bool TargetRequest::IsPortal() const {
  if (kind != 'P' && kind != 'S') {
    Fail<FatalError>(sql::kProtocolViolation, "Describe and Close take P or S, not {:#04x}",
                     static_cast<uint8_t>(kind));
  }
  return kind == 'P';
}

}  // namespace weir::postgres
