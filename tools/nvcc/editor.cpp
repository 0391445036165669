#include <nvcc/editor.hpp>

#include <algorithm>

namespace gridstride::detail::nvcc {
namespace {

/// Follows the compiler's idea of where it is in the user's files, and corrects it.
class line_tracker {
 public:
  explicit line_tracker(std::string& out) : out_(out) {}

  void move_to(const token& next, bool is_system) {
    constexpr int max_blank_lines = 8;
    if (next.file != file_ || is_system != is_system_ || next.line < line_ ||
        next.line > line_ + max_blank_lines) {
      is_system_ = is_system;
      if (!enter(next.file, next.line)) mark(next.file, next.line, "");
    }
    for (; line_ < next.line; ++line_) out_ += '\n';
  }

  void note_lines(std::string_view text) {
    line_ += static_cast<int>(std::ranges::count(text, '\n'));
  }

  void end_line() {
    if (out_.ends_with('\n')) return;
    out_ += '\n';
    ++line_;
  }

 private:
  /// Leaves and enters files as the preprocessor did, so that errors list what included them.
  /// Returns whether that has marked `line` too.
  bool enter(const inclusion* file, int line) {
    while (file_ != nullptr && file_->parent != nullptr && !leads_to(file_, file))
      mark(file_->parent, file_->line_in_parent + 1, " 2");
    if (file_ == file || file->parent == nullptr) return false;
    if (!enter(file->parent, file->line_in_parent)) mark(file->parent, file->line_in_parent, "");
    mark(file, line, " 1");
    return true;
  }

  static bool leads_to(const inclusion* outer, const inclusion* inner) {
    while (inner != nullptr && inner != outer) inner = inner->parent;
    return inner != nullptr;
  }

  void mark(const inclusion* file, int line, const char* flag) {
    if (!out_.empty()) end_line();
    out_ += "# " + std::to_string(line) + " \"" + file->name + '"' + flag;
    out_ += is_system_ ? " 3\n" : "\n";
    file_ = file;
    line_ = line;
  }

  std::string& out_;
  const inclusion* file_ = nullptr;
  int line_ = 0;
  bool is_system_ = false;
};

}  // namespace

void editor::erase(range tokens) {
  for (std::size_t i = tokens.first; i < tokens.last; ++i) edits_[i] = {"", "", ""};
}

void editor::silence(range tokens) {
  for (std::size_t i = tokens.first; i < tokens.last; ++i) is_quiet_[i] = true;
}

void editor::append_token(std::string& out, std::size_t i) const {
  out.append(static_cast<std::size_t>(code[i].spaces), ' ');
  const auto found = edits_.find(i);
  if (found == edits_.end()) {
    out += code[i].text;
    return;
  }
  const auto& [before, text, after] = found->second;
  out += before + (text ? *text : std::string(code[i].text)) + after;
}

std::string editor::text_of(range tokens) const {
  std::string out;
  for (std::size_t i = tokens.first; i < tokens.last; ++i) {
    if (code[i].type == token::kind::directive) continue;
    const bool starts_line = i > tokens.first && code[i].line != code[i - 1].line;
    const bool would_fuse = code[i].is_word() && code[i].spaces == 0 && code[i - 1].is_word();
    if (starts_line || would_fuse) out += ' ';
    append_token(out, i);
  }
  return out;
}

std::string editor::write() const {
  std::string out;
  line_tracker lines(out);
  for (std::size_t i = 0; i < code.size(); ++i) {
    const token& one = code[i];
    const bool is_directive = one.type == token::kind::directive;
    if (is_directive && !out.empty()) lines.end_line();
    lines.move_to(one, one.is_system || is_quiet_[i]);
    append_token(out, i);
    lines.note_lines(one.text);
    if (is_directive) lines.end_line();
  }
  return out + '\n';
}

}  // namespace gridstride::detail::nvcc
