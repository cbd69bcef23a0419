// A few rows times a small matrix, with every sum held in a register.
#pragma once

#include "vectors.h"

constexpr int COLUMNS = 4;                  // vectors in a panel: an LSTM's four gates
constexpr int ROWS = LANES == 16 ? 4 : 3;  // as many as there are registers for

// Adds x times w to each lane. In bfloat16, 32 bits hold two numbers, and both products are added.
template <class T>
INLINE Floats add_product(Floats total, Bits x, Bits w) {
  if constexpr (sizeof(T) == 4) return total + Floats(x) * Floats(w);
#ifdef __AVX512BF16__
  return _mm512_dpbf16_ps(total, __m512bh(x), __m512bh(w));
#else
  return total + Floats(x << 16) * Floats(w << 16) + Floats(x & ~0xffffu) * Floats(w & ~0xffffu);
#endif
}

// A matrix, cut into panels of COLUMNS vectors that are each stored in the order of their use.
template <class T>
class Panels {
 public:
  // `vector(panel, column, k)` is that part of row k. `depth`, the number of rows, is even.
  template <class Source>
  Panels(Index panels, Index depth, Source vector)
      : steps(depth / PER_LANE), weights(panels * steps * COLUMNS) {
    Bits* next = weights.data();
    for (Index panel = 0; panel < panels; ++panel)
      for (Index k = 0; k < depth; k += PER_LANE)
        for (int column = 0; column < COLUMNS; ++column) {
          auto half = [&](Index row) {
            return __builtin_convertvector(narrow(vector(panel, column, row)), Bits);
          };
          *next++ = PER_LANE == 1 ? Bits(vector(panel, column, k)) : half(k) | half(k + 1) << 16;
        }
  }

  // totals = rows [ROWS, depth] times one panel. The rows lie `stride` numbers apart.
  void multiply(Floats (&totals)[ROWS][COLUMNS], const T* rows, Index stride, Index panel) const {
    const Bits* w = &weights[panel * steps * COLUMNS];
    Floats sums[ROWS][COLUMNS] = {};
    for (Index step = 0; step < steps; ++step, w += COLUMNS)
      for (int row = 0; row < ROWS; ++row) {
        uint32_t x;
        std::memcpy(&x, rows + row * stride + step * PER_LANE, sizeof x);
        for (int column = 0; column < COLUMNS; ++column)
          sums[row][column] = add_product<T>(sums[row][column], Bits{} + x, w[column]);
      }
    for (int row = 0; row < ROWS; ++row)
      for (int column = 0; column < COLUMNS; ++column) totals[row][column] = sums[row][column];
  }

 private:
  static constexpr int PER_LANE = 4 / sizeof(T);
  Index steps;
  std::vector<Bits> weights;
};
