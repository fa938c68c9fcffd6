#include "cli/line_editor.h"

#include <histedit.h>
#include <poll.h>
#include <unistd.h>

#include <clocale>
#include <cstdio>
#include <cstdlib>
#include <cwchar>
#include <exception>

#include "cli/interrupt.h"

namespace weir::cli {
namespace {

constexpr int kHistoryEntries = 1000;

std::string HistoryPath() {
  const char* home = std::getenv("HOME");
  return home != nullptr && *home != '\0' ? std::string(home) + "/.weir_history" : "";
}

// In place of libedit's own reader, which would not see a signal that another thread handled.
int ReadCharacter(EditLine* /*editor*/, wchar_t* character) {
  std::mbstate_t state{};
  for (char byte = 0;;) {
    try {
      Await(STDIN_FILENO, POLLIN);
    } catch (const std::exception&) {
      return -1;
    }
    if (read(STDIN_FILENO, &byte, 1) != 1) return 0;
    const size_t size = std::mbrtowc(character, &byte, 1, &state);
    if (size <= 1) return 1;
    if (size == static_cast<size_t>(-1)) state = {};
  }
}

}  // namespace

class LineEditor::Impl {
 public:
  Impl() {
    // SQL is UTF-8, and libedit decodes keys by this thread's locale.
    uselocale(utf8_);
    editor_ = el_init("weir", stdin, stdout, stderr);
    if (editor_ == nullptr || history_ == nullptr) throw std::bad_alloc();
    history(history_, &event_, H_SETSIZE, kHistoryEntries);
    history(history_, &event_, H_SETUNIQUE, 1);
    if (!history_path_.empty()) history(history_, &event_, H_LOAD, history_path_.c_str());

    el_set(editor_, EL_EDITOR, "emacs");
    el_set(editor_, EL_CLIENTDATA, this);
    el_set(editor_, EL_PROMPT, Prompt);
    el_set(editor_, EL_HIST, history, history_);
    el_set(editor_, EL_GETCFN, ReadCharacter);
    el_set(editor_, EL_BIND, "^R", "em-inc-search-prev", nullptr);
    el_set(editor_, EL_BIND, "^W", "ed-delete-prev-word", nullptr);
    el_set(editor_, EL_BIND, "\\e[3~", "ed-delete-next-char", nullptr);
    el_set(editor_, EL_BIND, "^I", "ed-insert", nullptr);
    el_source(editor_, nullptr);
  }

  ~Impl() {
    el_end(editor_);
    history_end(history_);
    uselocale(LC_GLOBAL_LOCALE);
    if (utf8_ != nullptr) freelocale(utf8_);
  }

  std::optional<std::string> Read(const std::string& prompt) {
    prompt_ = prompt;
    el_resize(editor_);
    int size = 0;
    const char* line = el_gets(editor_, &size);
    ThrowIfInterrupted();
    if (line == nullptr || size <= 0) return std::nullopt;
    return line;
  }

  // Saved at once, so that a shell that is killed keeps it. libedit makes the file private.
  void Remember(const std::string& entry) {
    history(history_, &event_, H_ENTER, entry.c_str());
    if (!history_path_.empty()) history(history_, &event_, H_SAVE, history_path_.c_str());
  }

 private:
  static const char* Prompt(EditLine* editor) {
    void* self = nullptr;
    el_get(editor, EL_CLIENTDATA, &self);
    return static_cast<Impl*>(self)->prompt_.c_str();
  }

  const std::string history_path_ = HistoryPath();
  locale_t utf8_ = newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
  History* history_ = history_init();
  HistEvent event_{};
  EditLine* editor_ = nullptr;
  std::string prompt_;
};

LineEditor::LineEditor() : impl_(std::make_unique<Impl>()) {}
LineEditor::~LineEditor() = default;

std::optional<std::string> LineEditor::Read(const std::string& prompt) {
  return impl_->Read(prompt);
}

void LineEditor::Remember(const std::string& entry) { impl_->Remember(entry); }

}  // namespace weir::cli
