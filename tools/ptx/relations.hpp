// PTX's comparison operators, each as the set of outcomes for which it holds.
#pragma once

#include <string_view>

namespace gridstride::detail::ptx {

struct relation {
  enum outcome : unsigned { less = 1, equal = 2, greater = 4, unordered = 8 };

  template <class T>
  bool holds(T a, T b) const {
    return (outcomes & (a < b ? less : a == b ? equal : a > b ? greater : unordered)) != 0;
  }

  std::string_view name;
  unsigned outcomes;
};

inline constexpr relation relations[] = {
    {"eq", relation::equal},
    {"ne", relation::less | relation::greater},
    {"lt", relation::less},
    {"le", relation::less | relation::equal},
    {"gt", relation::greater},
    {"ge", relation::greater | relation::equal},
    // Other names, for unsigned types.
    {"lo", relation::less},
    {"ls", relation::less | relation::equal},
    {"hi", relation::greater},
    {"hs", relation::greater | relation::equal},
    {"equ", relation::unordered | relation::equal},
    {"neu", relation::unordered | relation::less | relation::greater},
    {"ltu", relation::unordered | relation::less},
    {"leu", relation::unordered | relation::less | relation::equal},
    {"gtu", relation::unordered | relation::greater},
    {"geu", relation::unordered | relation::greater | relation::equal},
    {"num", relation::less | relation::equal | relation::greater},
    {"nan", relation::unordered},
};

}  // namespace gridstride::detail::ptx
