// Runs each script in tests/sql on a new, empty store. tests/sql/README.md gives their form.
#include <fmt/ranges.h>
#include <gtest/gtest.h>

#include <filesystem>
#include <fstream>
#include <map>
#include <span>
#include <sstream>

#include "unit/sql/test_engine.h"

namespace weir::sql {
namespace {

using testing::ElementsAreArray;
using testing::HasSubstr;
using testing::IsEmpty;

constexpr const char* kDirectory = "tests/sql";

struct Record {
  int line = 0;
  Lines words;  // Of its first line.
  Lines body;
  std::optional<Lines> expected;

  std::string Text() const { return fmt::format("{}", fmt::join(body, "\n")); }
  std::string Word(size_t index) const { return index < words.size() ? words[index] : ""; }
};

std::vector<Record> ReadScript(const std::string& path) {
  std::vector<Record> records;
  std::ifstream file(path);
  bool in_record = false;
  int number = 0;
  for (std::string line; std::getline(file, line); in_record = in_record && !line.empty()) {
    ++number;
    if (line.empty() || line[0] == '#') continue;
    if (!std::exchange(in_record, true)) {
      records.push_back({number});
      std::istringstream words(line);
      for (std::string word; words >> word;) records.back().words.push_back(word);
    } else if (records.back().expected) {
      records.back().expected->push_back(line);
    } else if (line == "----") {
      records.back().expected.emplace();
    } else {
      records.back().body.push_back(line);
    }
  }
  return records;
}

class Scripts : public testing::TestWithParam<std::string> {
 protected:
  void RunAll(std::span<const Record> records) {
    for (auto record = records.begin(); record != records.end(); ++record) {
      if (record->Word(0) == "in") {
        const auto end = std::find_if(record, records.end(),
                                      [](const Record& other) { return other.Word(0) == "end"; });
        ASSERT_NE(end, records.end());
        RunInEveryState({record + 1, end});
        record = end;
        continue;
      }
      const testing::ScopedTrace trace(path_.c_str(), record->line, record->Text());
      try {
        RunOne(*record);
      } catch (const SqlError& error) {
        ADD_FAILURE() << error.sqlstate() << ": " << error.what();
      }
    }
  }

  const std::string path_ = fmt::format("{}/{}.test", kDirectory, GetParam());

 private:
  Session& session() {
    std::unique_ptr<Session>& session = sessions_[connection_];
    if (session == nullptr) session = weir_.engine->Connect();
    return *session;
  }

  void Restart() {
    sessions_.clear();
    weir_.Restart();
  }

  void RunInEveryState(std::span<const Record> records) {
    for (const std::string step : {"nothing", "restart", "FLUSH", "OPTIMIZE", "restart"}) {
      SCOPED_TRACE("after " + step);
      if (step == "restart") {
        Restart();
      } else if (step != "nothing") {
        for (const auto& table : weir_.storage.store->definitions()->Tables()) {
          Query(session(), fmt::format(R"(ALTER TABLE "{}"."{}" {})", table->name().ns,
                                       table->name().name, step));
        }
      }
      RunAll(records);
    }
  }

  void RunOne(const Record& record) {
    const std::string kind = record.Word(0);
    const Lines expected = record.expected.value_or(Lines());
    if (kind == "connection") {
      connection_ = record.Word(1);
    } else if (kind == "restart") {
      Restart();
    } else if (kind == "produce") {
      weir_.storage.Produce(record.Word(1), record.body,
                            PartitionId(std::stoi("0" + record.Word(2))));
    } else if (kind == "statement" && record.Word(1) == "ok") {
      RunStatements(record);
    } else if (kind == "statement" && record.Word(1) == "error") {
      ExpectFailures(record);
    } else if (kind == "query") {
      EXPECT_THAT(Query(session(), record.Text()), ElementsAreArray(expected));
    } else if (kind == "columns") {
      EXPECT_THAT(Render(session().Run(record.Text())->columns()), ElementsAreArray(expected));
    } else if (kind == "plan") {
      const std::string plan = Query(session(), record.Text()).at(0);
      for (const std::string& part : expected) EXPECT_THAT(plan, HasSubstr(part));
    } else {
      FAIL() << "unknown record";
    }
  }

  void RunStatements(const Record& record) {
    Lines heard;
    for (const std::string& text : session().Split(record.Text())) {
      const auto result = session().Run(text);
      Drain(*result);
      for (const std::string& notice : session().TakeNotices())
        heard.push_back("notice: " + notice);
      heard.push_back(result->tag());
    }
    if (record.expected) {
      EXPECT_THAT(heard, ElementsAreArray(*record.expected));
    }
  }

  void ExpectFailures(const Record& record) {
    const Lines statements = session().Split(record.Text());
    ASSERT_THAT(statements, testing::Not(IsEmpty()));
    for (const std::string& text : statements) {
      EXPECT_THAT([&] { Query(session(), text); },
                  FailsWith(record.Word(2), record.expected ? record.expected->at(0) : ""))
          << text;
    }
  }

  TestEngine weir_;
  std::map<std::string, std::unique_ptr<Session>> sessions_;
  std::string connection_;
};

TEST_P(Scripts, Hold) {
  const std::vector<Record> records = ReadScript(path_);
  ASSERT_FALSE(records.empty());
  RunAll(records);
}

Lines ScriptNames() {
  Lines names;
  for (const auto& entry : std::filesystem::directory_iterator(kDirectory)) {
    if (entry.path().extension() == ".test") names.push_back(entry.path().stem());
  }
  std::ranges::sort(names);
  return names;
}

INSTANTIATE_TEST_SUITE_P(Sql, Scripts, testing::ValuesIn(ScriptNames()),
                         [](const auto& script) { return script.param; });

}  // namespace
}  // namespace weir::sql
