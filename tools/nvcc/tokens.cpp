#include <nvcc/tokens.hpp>

#include <algorithm>
#include <cctype>
#include <charconv>
#include <utility>

namespace gridstride::detail::nvcc {
namespace {

bool is_digit(char c) { return c >= '0' && c <= '9'; }

bool is_word_character(char c) {
  const auto byte = static_cast<unsigned char>(c);
  return std::isalnum(byte) != 0 || c == '_' || c == '$' || c == '\\' || byte >= 0x80;
}

class lexer {
 public:
  lexer(std::string_view text, inclusions& files) : text_(text), files_(files) {
    here_.file = &*files_.insert({"<input>"}).first;
    here_.line = 1;
  }

  std::vector<token> run() {
    std::vector<token> tokens;
    bool starts_line = true;
    while (at_ < text_.size()) {
      if (peek() == '\n') {
        ++at_;
        ++here_.line;
        here_.spaces = 0;
        starts_line = true;
      } else if (std::isspace(static_cast<unsigned char>(peek())) != 0) {
        ++at_;
        ++here_.spaces;
      } else {
        const std::size_t first = at_;
        here_.type = std::exchange(starts_line, false) && peek() == '#' ? directive() : scan();
        here_.text = text_.substr(first, at_ - first);
        if (here_.type == token::kind::directive && follow_line_marker(here_.text)) continue;
        tokens.push_back(here_);
        here_.spaces = 0;
        here_.line += static_cast<int>(std::ranges::count(here_.text, '\n'));
      }
    }
    return tokens;
  }

 private:
  [[nodiscard]] char peek(std::size_t ahead = 0) const {
    return at_ + ahead < text_.size() ? text_[at_ + ahead] : '\0';
  }

  token::kind directive() {
    at_ = std::min(text_.find('\n', at_), text_.size());
    return token::kind::directive;
  }

  /// Reads `# LINE "FILE" FLAGS`. Flag 1 enters a file, 2 returns to one, and 3 is system code.
  bool follow_line_marker(std::string_view marker) {
    const std::size_t open = marker.find('"');
    const std::size_t close = marker.rfind('"');
    int line = 0;
    if (!marker.starts_with("# ") || open == close ||
        std::from_chars(marker.data() + 2, marker.data() + open, line).ec != std::errc() ||
        line < 0 || line > max_line)
      return false;
    const std::string_view flags = marker.substr(close);
    const auto has = [&](char flag) { return flags.find(flag) != std::string_view::npos; };

    inclusion file = has('2') && here_.file->parent != nullptr ? *here_.file->parent : *here_.file;
    if (has('1')) file = {"", here_.file, here_.line, here_.file->depth + 1};
    file.name = marker.substr(open + 1, close - open - 1);
    here_.file = &*files_.insert(std::move(file)).first;
    here_.line = line - 1;
    here_.is_system = has('3');
    return true;
  }

  token::kind scan() {
    if (is_digit(peek()) || (peek() == '.' && is_digit(peek(1)))) return number();
    const std::size_t first = at_;
    while (is_word_character(peek())) ++at_;
    const token prefix{text_.substr(first, at_ - first)};
    if (peek() == '"' && prefix.is_any({"R", "LR", "uR", "UR", "u8R"})) return raw_string();
    if ((peek() == '"' || peek() == '\'') && prefix.is_any({"", "L", "u", "U", "u8"}))
      return quoted();
    return at_ > first ? token::kind::word : punctuation();
  }

  token::kind number() {
    for (++at_;; ++at_) {
      const bool follows_exponent = std::string_view("eEpP").find(text_[at_ - 1]) < 4;
      const bool is_separator = peek() == '\'' && is_word_character(peek(1));
      const bool is_sign = follows_exponent && (peek() == '+' || peek() == '-');
      if (!is_word_character(peek()) && peek() != '.' && !is_separator && !is_sign)
        return token::kind::number;
    }
  }

  token::kind quoted() {
    const char quote = text_[at_++];
    while (peek() != quote) {
      if (at_ >= text_.size() || peek() == '\n')
        throw source_error(here_, std::string("missing terminating ") + quote + " character");
      at_ += peek() == '\\' ? 2U : 1U;
    }
    ++at_;
    return token::kind::literal;
  }

  token::kind raw_string() {
    const std::size_t open = text_.find('(', at_);
    const std::string ending = ')' + std::string(text_.substr(at_ + 1, open - at_ - 1)) + '"';
    const std::size_t close = text_.find(ending, open);
    if (close == std::string_view::npos) throw source_error(here_, "unterminated raw string");
    at_ = close + ending.size();
    return token::kind::literal;
  }

  token::kind punctuation() {
    const std::string_view rest = text_.substr(at_);
    const bool is_pair = token{rest.substr(0, 2)}.is_any({"::", "->", "&&", "||", "++", "--"}) ||
                         (peek(1) == '=' && std::string_view("+-*/%&|^<>=!").find(peek()) < 12);
    at_ += rest.starts_with("...") ? 3U : is_pair ? 2U : 1U;
    return token::kind::punctuation;
  }

  static constexpr int max_line = 1 << 30;

  std::string_view text_;
  inclusions& files_;
  std::size_t at_ = 0;
  token here_;
};

}  // namespace

source_error::source_error(const token& where, const std::string& reason)
    : std::runtime_error(where.file->name + ":" + std::to_string(where.line) +
                         ": error: " + reason) {}

std::vector<token> tokenize(std::string_view text, inclusions& files) {
  return lexer(text, files).run();
}

source::source(std::vector<token> tokens) : tokens_(std::move(tokens)), partners_(size()) {
  std::vector<std::size_t> open;
  for (std::size_t i = 0; i < size(); ++i) {
    const token& one = tokens_[i];
    partners_[i] = i;
    if (one.type != token::kind::punctuation) continue;
    if (one.opens()) open.push_back(i);
    if (!one.closes()) continue;
    const std::string quoted = "'" + std::string(one.text) + "'";
    if (open.empty()) throw source_error(one, quoted + " closes nothing");
    const token& opener = tokens_[open.back()];
    if (one != (opener == "(" ? ")" : opener == "[" ? "]" : "}")) {
      throw source_error(one, quoted + " does not match the '" + std::string(opener.text) +
                                  "' on line " + std::to_string(opener.line));
    }
    std::swap(partners_[i], partners_[open.back()]);
    open.pop_back();
  }
  if (!open.empty()) {
    const token& opener = tokens_[open.back()];
    throw source_error(opener, "this '" + std::string(opener.text) + "' is never closed");
  }
  if (!tokens_.empty()) end_ = {"", tokens_.back().file, tokens_.back().line};
}

std::size_t source::find(range within, std::initializer_list<std::string_view> texts) const {
  for (std::size_t i = within.first; i < within.last; i = next(i)) {
    if ((*this)[i].is_any(texts)) return i;
  }
  return within.last;
}

}  // namespace gridstride::detail::nvcc
