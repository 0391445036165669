#include "parser.hpp"

#include <algorithm>
#include <bit>
#include <charconv>
#include <cstddef>
#include <utility>

namespace gridstride::detail::ptx {
namespace {

using form = term::form;

bool is_digit(char c) { return c >= '0' && c <= '9'; }
bool is_letter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); }
bool is_name_character(char c) { return is_letter(c) || is_digit(c) || c == '_' || c == '$'; }

term integer(std::uint64_t value) { return {.is = form::integer, .value = value}; }
term real(double value) {
  return {.is = form::double_real, .value = std::bit_cast<std::uint64_t>(value)};
}

template <class... Terms>
term compound(form is, Terms... parts) {
  term whole{.is = is};
  (whole.parts.push_back(std::move(parts)), ...);
  return whole;
}

term negated(term x) {
  if (x.is == form::integer) x.value = 0 - x.value;
  else if (x.is == form::single_real) x.value ^= std::uint64_t{1} << 31;
  else if (x.is == form::double_real) x.value ^= std::uint64_t{1} << 63;
  else return compound(form::minus, std::move(x));
  return x;
}

struct binary_operator {
  std::string_view symbol;
  int precedence;
  std::uint64_t (*fold)(std::uint64_t, std::uint64_t);
};

using u64 = std::uint64_t;
__int128_t with_sign(u64 x) { return static_cast<std::int64_t>(x); }

// C's operators, each before any whose symbol is a prefix of its own.
constexpr binary_operator binary_operators[] = {
    {"||", 1, [](u64 a, u64 b) -> u64 { return a != 0 || b != 0; }},
    {"&&", 2, [](u64 a, u64 b) -> u64 { return a != 0 && b != 0; }},
    {"|", 3, [](u64 a, u64 b) { return a | b; }},
    {"^", 4, [](u64 a, u64 b) { return a ^ b; }},
    {"&", 5, [](u64 a, u64 b) { return a & b; }},
    {"==", 6, [](u64 a, u64 b) -> u64 { return a == b; }},
    {"!=", 6, [](u64 a, u64 b) -> u64 { return a != b; }},
    {"<<", 8, [](u64 a, u64 b) { return a << b % 64; }},
    {">>", 8, [](u64 a, u64 b) { return static_cast<u64>(with_sign(a) >> b % 64); }},
    {"<=", 7, [](u64 a, u64 b) -> u64 { return with_sign(a) <= with_sign(b); }},
    {">=", 7, [](u64 a, u64 b) -> u64 { return with_sign(a) >= with_sign(b); }},
    {"<", 7, [](u64 a, u64 b) -> u64 { return with_sign(a) < with_sign(b); }},
    {">", 7, [](u64 a, u64 b) -> u64 { return with_sign(a) > with_sign(b); }},
    {"+", 9, [](u64 a, u64 b) { return a + b; }},
    {"-", 9, [](u64 a, u64 b) { return a - b; }},
    {"*", 10, [](u64 a, u64 b) { return a * b; }},
    {"/", 10, [](u64 a, u64 b) { return static_cast<u64>(with_sign(a) / with_sign(b)); }},
    {"%%", 10, [](u64 a, u64 b) { return a % b; }},
};

/// Recursive descent, straight from the characters: what a dot or a `%` means depends on where it
/// stands.
class parser {
 public:
  parser(std::string_view text, int operands) : text_(text), operands_(operands) {}

  std::vector<statement> statements() {
    std::vector<statement> all;
    while (!at_end()) {
      terms_ = 0;
      if (accept(";")) continue;
      if (accept("{")) all.push_back({.is = statement::form::open_scope});
      else if (accept("}")) all.push_back({.is = statement::form::close_scope});
      else if (peek() == '.') all.push_back(directive());
      else all.push_back(instruction_or_label());
    }
    return all;
  }

 private:
  // Bounds the depth of recursion, and of the tree. The longest instructions have about 140.
  static constexpr int most_terms = 512;
  static constexpr int most_nesting = 24;

  [[noreturn]] void fail(std::string reason) const {
    const std::string_view before = text_.substr(0, at_);
    throw syntax_error{static_cast<int>(std::count(before.begin(), before.end(), '\n')),
                       std::move(reason)};
  }

  [[noreturn]] void expected(const std::string& what) {
    if (at_end()) fail("expected " + what + " at the end of the text");
    const char found = peek();
    const bool printable = found > ' ' && found <= '~';
    fail("expected " + what + " before " +
         (printable ? std::string{'\'', found, '\''} : "a character that PTX does not allow"));
  }

  // Characters.

  char peek(std::size_t ahead = 0) const {
    return at_ + ahead < text_.size() ? text_[at_ + ahead] : '\0';
  }
  bool looking_at(std::string_view symbol) const { return text_.substr(at_).starts_with(symbol); }
  void skip_line() { at_ = std::min(text_.find('\n', at_), text_.size()); }

  void skip_enclosed(std::string_view open, std::string_view close, const char* what) {
    const std::size_t end = text_.find(close, at_ + open.size());
    if (end == std::string_view::npos) fail(std::string("unterminated ") + what);
    at_ = end + close.size();
  }

  void skip_space() {
    for (;;) {
      if (peek() == ' ' || (peek() >= '\t' && peek() <= '\r')) ++at_;
      else if (looking_at("//")) skip_line();
      else if (looking_at("/*")) skip_enclosed("/*", "*/", "comment");
      else return;
    }
  }

  bool at_end() {
    skip_space();
    return at_ == text_.size();
  }

  bool accept(std::string_view symbol) {
    skip_space();
    if (!looking_at(symbol)) return false;
    at_ += symbol.size();
    return true;
  }

  void expect(std::string_view symbol) {
    if (!accept(symbol)) expected(std::string{'\''}.append(symbol) + '\'');
  }

  // Words.

  bool at_argument() const { return peek() == '%' && is_digit(peek(1)); }

  std::uint64_t argument() {
    const std::size_t start = at_++;
    std::int64_t index = 0;
    for (; is_digit(peek()); ++at_) index = std::min<std::int64_t>(index * 10 + peek() - '0', 9999);
    if (index >= operands_) {
      fail(std::string(text_.substr(start, at_ - start)) +
           " is not an operand: the statement has " + std::to_string(operands_));
    }
    return static_cast<std::uint64_t>(index);
  }

  /// Name characters. An "n" or "C" operand may supply some of them, as may `%=`.
  std::string word() {
    const std::size_t start = at_;
    for (;;) {
      if (is_name_character(peek())) ++at_;
      else if (looking_at("%=") || (looking_at("::") && at_ != start)) at_ += 2;
      else if (at_argument()) argument();
      else return std::string(text_.substr(start, at_ - start));
    }
  }

  std::string name(const char* what) {
    skip_space();
    if (is_digit(peek())) expected(what);
    const bool percent = !at_argument() && (accept("%%") || accept("%"));
    const std::string rest = word();
    if (rest.empty()) expected(what);
    return percent ? '%' + rest : rest;
  }

  /// Any number of `.word`, which spaces may separate.
  std::string modifiers() {
    std::string all;
    while (accept(".")) {
      const std::string modifier = word();
      if (modifier.empty()) expected("a name after '.'");
      (all += '.') += modifier;
    }
    return all;
  }

  // Operands.

  std::uint64_t digits(std::string_view literal, std::size_t prefix, int base) const {
    std::uint64_t value = 0;
    const char* const end = literal.data() + literal.size();
    const auto [stop, error] = std::from_chars(literal.data() + prefix, end, value, base);
    if (error != std::errc{} || stop != end) fail("bad number '" + std::string(literal) + "'");
    return value;
  }

  term number() {
    const std::size_t start = at_;
    const char radix =
        peek() == '0' && is_letter(peek(1)) ? static_cast<char>(peek(1) | ' ') : '\0';
    const auto at_exponent_sign = [&] {
      const bool decimal = radix == '\0' || radix == 'e';
      return decimal && (peek() == '+' || peek() == '-') && (text_[at_ - 1] | ' ') == 'e';
    };
    while (is_name_character(peek()) || peek() == '.' || at_exponent_sign()) ++at_;
    std::string_view literal = text_.substr(start, at_ - start);
    if (at_argument()) return {.name = word()};  // an "n" operand supplies more digits

    if (radix == 'f' && literal.size() == 10)
      return {.is = form::single_real, .value = digits(literal, 2, 16)};
    if (radix == 'd' && literal.size() == 18)
      return {.is = form::double_real, .value = digits(literal, 2, 16)};
    if (radix != 'x' && literal.find_first_of(".eE") != std::string_view::npos) {
      double value = 0;
      const char* const end = literal.data() + literal.size();
      const auto [stop, error] = std::from_chars(literal.data(), end, value);
      if (error != std::errc{} || stop != end) fail("bad number '" + std::string(literal) + "'");
      return real(value);
    }
    if (literal.ends_with('U')) literal.remove_suffix(1);
    if (radix == 'x' || radix == 'b') return integer(digits(literal, 2, radix == 'x' ? 16 : 2));
    return integer(digits(literal, 0, literal.starts_with('0') ? 8 : 10));
  }

  term list(form is, std::string_view close) {
    term whole{.is = is};
    do whole.parts.push_back(expression());
    while (accept(","));
    expect(close);
    return whole;
  }

  term parenthesized() {
    if (accept(")")) return {};
    if (accept(".s64") || accept(".u64")) {
      expect(")");
      return unary();
    }
    term whole = list(form::other, ")");
    if (whole.parts.size() == 1) return std::move(whole.parts.front());
    return whole;
  }

  term primary() {
    if (accept("{")) return list(form::vector, "}");
    if (accept("(")) return parenthesized();
    if (accept("[")) {
      term address = list(form::address, "]");
      return modifiers().empty() ? address : term{};
    }
    if (is_digit(peek()) || (peek() == '.' && is_digit(peek(1)))) return number();

    term named = at_argument() ? term{.is = form::argument, .value = argument()}
                               : term{.is = form::name, .name = name("an operand")};
    if (named.name == "WARP_SZ") return integer(32);
    if (peek() == '.') named.selector = modifiers().substr(1);
    if (peek() != '[' && peek() != '(') return named;
    unary();  // an array's index, or the argument of `generic`
    return {};
  }

  term unary() {
    if (++terms_ > most_terms) fail("the instruction is too long");
    if (++nesting_ > most_nesting) fail("the operand is nested too deeply");
    term x;
    if (accept("+")) {
      x = unary();
    } else if (accept("-")) {
      x = negated(unary());
    } else if (accept("!")) {
      x = unary();
      x = x.is == form::integer ? integer(x.value == 0) : compound(form::logical_not, std::move(x));
    } else if (accept("~")) {
      x = unary();
      x = x.is == form::integer ? integer(~x.value) : term{};
    } else {
      x = primary();
    }
    --nesting_;
    return x;
  }

  term combine(const binary_operator& op, term a, term b) const {
    if (a.is == form::integer && b.is == form::integer) {
      if (b.value == 0 && (op.symbol == "/" || op.symbol == "%%")) fail("division by zero");
      return integer(op.fold(a.value, b.value));
    }
    if (op.symbol == "|") return compound(form::pair, std::move(a), std::move(b));
    if (b.is != form::integer || (op.symbol != "+" && op.symbol != "-")) return {};
    if (a.is != form::sum) a = compound(form::sum, std::move(a), integer(0));
    a.parts[1].value = op.fold(a.parts[1].value, b.value);
    return a;
  }

  term binary(int least_precedence) {
    term left = unary();
    for (;;) {
      skip_space();
      const binary_operator* const op =
          std::find_if(std::begin(binary_operators), std::end(binary_operators),
                       [&](const binary_operator& each) { return looking_at(each.symbol); });
      if (op == std::end(binary_operators) || op->precedence < least_precedence) return left;
      // In `a %%b`, a comma is missing.
      if (op->symbol == "%%" && is_letter(peek(2))) return left;
      at_ += op->symbol.size();
      left = combine(*op, std::move(left), binary(op->precedence + 1));
    }
  }

  term expression() {
    term condition = binary(0);
    if (!accept("?")) return condition;
    ++nesting_;
    term if_true = expression();
    expect(":");
    term if_false = expression();
    --nesting_;
    if (condition.is != form::integer) return {};
    return condition.value != 0 ? if_true : if_false;
  }

  // Statements.

  /// The last statement of a text may go without its semicolon.
  void end_statement() {
    if (!at_end() && !accept(";")) expected("',' or ';'");
  }

  term declared_register() {
    term declared{.is = form::name, .name = name("a register's name")};
    if (!accept("<")) return declared;
    declared.value = unary().value;
    expect(">");
    return declared;
  }

  statement directive() {
    ++at_;
    statement found{.is = statement::form::directive, .name = '.' + word()};
    if (found.name == ".") expected("a name after '.'");
    if (found.name == ".reg") {
      found.is = statement::form::registers;
      found.name += modifiers();
      if (found.name == ".reg") expected("a type");
      do found.operands.push_back(declared_register());
      while (accept(","));
      end_statement();
    } else if (found.name == ".loc" || found.name == ".file") {
      skip_line();
    } else {
      while (!at_end() && !accept(";")) {
        if (peek() == '"') skip_enclosed("\"", "\"", "string");
        else if (at_argument()) argument();
        else at_ += looking_at("%%") ? 2U : 1U;
      }
    }
    return found;
  }

  statement instruction_or_label() {
    statement found;
    if (accept("@")) found.guard = unary();
    found.name = name("an instruction");
    if (!found.guard && accept(":")) return {.is = statement::form::label, .name = found.name};
    found.name += modifiers();
    if (at_end() || accept(";")) return found;
    do found.operands.push_back(expression());
    while (accept(","));
    end_statement();
    return found;
  }

  std::string_view text_;
  int operands_;
  std::size_t at_ = 0;
  int terms_ = 0;
  int nesting_ = 0;
};

}  // namespace

std::vector<statement> parse(std::string_view text, int operands) {
  return parser(text, operands).statements();
}

std::optional<syntax_error> check_syntax(std::string_view text, int operands) {
  try {
    parse(text, operands);
    return std::nullopt;
  } catch (syntax_error& error) {
    return std::move(error);
  }
}

}  // namespace gridstride::detail::ptx
