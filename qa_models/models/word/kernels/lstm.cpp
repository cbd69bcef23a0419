// The recurrence of a bidirectional LSTM. The products with its inputs are torch's to compute.
//
// A task takes ROWS sequences through all their steps in one direction, so the weights stay in the
// cache, padding costs nothing, and no result depends on the batch or on the number of threads.
//
// Shapes: B sequences, L positions, H units. The gates are in torch's order: i, f, g, o.
//   gates [B, L, 2, 4, H]    weights [2, 4, H, H]    bias [2, 4, H]    lengths [B]
//   cells [2, B, L, H]    outputs [B, L, 2, H]
#include "products.h"

namespace {

struct Shape {
  Index size, length, hidden;
  const Index* lengths;

  Index groups() const { return parts(size, ROWS); }
  Index blocks() const { return parts(hidden, LANES); }
};

struct Task {
  Shape shape;
  Index leftward, first, rows, steps;

  Task(Shape shape, Index number)
      : shape(shape),
        leftward(number / shape.groups()),
        first(number % shape.groups() * ROWS),
        rows(std::min<Index>(ROWS, shape.size - first)),
        steps(*std::max_element(shape.lengths + first, shape.lengths + first + rows)) {}

  Index length(int row) const { return row < rows ? shape.lengths[first + row] : 0; }
  // The token of [B * L] that a row reads at a step. Past its length, that is padding.
  Index token(int row, Index step) const {
    bool mirrored = leftward && step < length(row);
    return (first + row) * shape.length + (mirrored ? length(row) - 1 - step : step);
  }
  // Where that token's H numbers begin in `cells` and in `outputs`.
  Index in_cells(int row, Index step) const {
    return (leftward * shape.size * shape.length + token(row, step)) * shape.hidden;
  }
  Index in_outputs(int row, Index step) const {
    return (2 * token(row, step) + leftward) * shape.hidden;
  }
};

template <class T>
void forward(Shape shape, void* gates_, const float* weights, const float* bias, void* cells_,
             void* outputs_) {
  T *gates = (T*)gates_, *cells = (T*)cells_, *outputs = (T*)outputs_;
  const Index H = shape.hidden, blocks = shape.blocks(), wide = blocks * LANES;
  // A panel has the four gates of LANES units.
  Panels<T> panels(2 * blocks, H + H % 2, [&](Index panel, int gate, Index k) {
    Index unit = panel % blocks * LANES;
    const float* from = weights + ((panel / blocks * 4 + gate) * H + unit) * H + k;
    Floats column{};
    for (int lane = 0; k < H && lane < std::min<Index>(LANES, H - unit); ++lane)
      column[lane] = from[lane * H];
    return column;
  });

#pragma omp parallel for schedule(dynamic)
  for (Index number = 0; number < 2 * shape.groups(); ++number) {
    const Task task(shape, number);
    std::vector<T> state(ROWS * wide), next(ROWS * wide);
    std::vector<Floats> memory(ROWS * blocks);
    for (Index step = 0; step < task.steps; ++step, state.swap(next))
      for (Index block = 0, unit = 0; block < blocks; ++block, unit += LANES) {
        const Index left = H - unit;
        Floats sums[ROWS][4];
        panels.multiply(sums, state.data(), wide, task.leftward * blocks + block);
        for (int row = 0; row < ROWS; ++row) {
          if (step >= task.length(row)) continue;
          T* own = gates + 4 * task.in_outputs(row, step) + unit;
          const Index ahead = (task.leftward ? -16 : 16) * H;  // two steps
          Floats a[4];
          for (int gate = 0; gate < 4; ++gate) {
            __builtin_prefetch(own + gate * H + ahead);
            Floats z = sums[row][gate] + load(own + gate * H, left) +
                       load(bias + (task.leftward * 4 + gate) * H + unit, left);
            a[gate] = gate == 2 ? tanh(z) : sigmoid(z);
          }
          Floats& c = memory[row * blocks + block];
          c = a[1] * c + a[0] * a[2];
          Floats h = a[3] * tanh(c);
          store(&next[row * wide + unit], h, LANES);
          store(outputs + task.in_outputs(row, step) + unit, h, left);
          if (!cells) continue;
          store(cells + task.in_cells(row, step) + unit, c, left);
          for (int gate = 0; gate < 4; ++gate) store(own + gate * H, a[gate], left);
        }
      }
    for (int row = 0; row < task.rows; ++row)
      for (Index step = task.length(row); step < shape.length; ++step)
        std::fill_n(outputs + task.in_outputs(row, step), H, 0);
  }
}

template <class T>
void backward(Shape shape, void* gates_, const float* weights, void* cells_, const void* outputs_,
              const void* incoming_, float* bias_gradient) {
  T *gates = (T*)gates_, *cells = (T*)cells_;
  const T *outputs = (const T*)outputs_, *incoming = (const T*)incoming_;
  const Index H = shape.hidden, blocks = shape.blocks(), count = parts(blocks, COLUMNS);
  // A panel has COLUMNS * LANES units of the state before.
  Panels<T> panels(2 * count, 4 * H, [&](Index panel, int column, Index k) {
    Index unit = (panel % count * COLUMNS + column) * LANES;
    return unit < H ? load(weights + (panel / count * 4 * H + k) * H + unit, H - unit) : Floats{};
  });
  std::vector<Floats> bias_sums(2 * shape.groups() * blocks * 4);

#pragma omp parallel for schedule(dynamic)
  for (Index number = 0; number < 2 * shape.groups(); ++number) {
    const Task task(shape, number);
    std::vector<T> later(ROWS * 4 * H), now(ROWS * 4 * H);  // the gates' gradients
    std::vector<Floats> memory(ROWS * blocks);              // the cells'
    for (Index step = task.steps - 1; step >= 0; --step, later.swap(now))
      for (Index panel = 0; panel < count; ++panel) {
        Floats sums[ROWS][COLUMNS];
        panels.multiply(sums, later.data(), 4 * H, task.leftward * count + panel);
        for (int row = 0; row < ROWS; ++row) {
          if (step >= task.length(row)) continue;
          const Index at = task.in_cells(row, step), out = task.in_outputs(row, step);
          const Index back = task.leftward ? H : -H;  // in `cells`, to the step before
          for (Index block = panel * COLUMNS; block < std::min(blocks, (panel + 1) * COLUMNS);
               ++block) {
            const Index unit = block * LANES, left = H - unit;
            T *own = gates + 4 * out + unit, *cell = cells + at + unit;
            __builtin_prefetch(cell + 3 * back);
            __builtin_prefetch(outputs + out + unit + 6 * back);
            __builtin_prefetch(incoming + out + unit + 4 * back);
            Floats i = load(own, left), f = load(own + H, left), g = load(own + 2 * H, left);
            Floats o = load(own + 3 * H, left), squashed = tanh(load(cell, left));
            Floats dh = sums[row][block % COLUMNS] + load(incoming + out + unit, left);
            Floats dc = memory[row * blocks + block] + dh * o * (1 - squashed * squashed);
            memory[row * blocks + block] = dc * f;
            Floats before = step ? load(cell + back, left) : Floats{};
            Floats dz[4] = {dc * g * i * (1 - i), dc * before * f * (1 - f), dc * i * (1 - g * g),
                            dh * squashed * o * (1 - o)};
            for (int gate = 0; gate < 4; ++gate) {
              __builtin_prefetch(own + gate * H + 16 * back);
              store(own + gate * H, dz[gate], left);
              store(&now[(row * 4 + gate) * H + unit], dz[gate], left);
              bias_sums[(number * blocks + block) * 4 + gate] += dz[gate];
            }
            store(cell, step ? load(outputs + out + unit + 2 * back, left) : Floats{}, left);
          }
        }
      }
    for (int row = 0; row < task.rows; ++row)
      for (Index step = task.length(row); step < shape.length; ++step) {
        std::fill_n(gates + 4 * task.in_outputs(row, step), 4 * H, 0);
        std::fill_n(cells + task.in_cells(row, step), H, 0);
      }
  }

  for (Index number = 0; number < 2 * shape.groups(); ++number)
    for (Index block = 0; block < blocks; ++block)
      for (int gate = 0; gate < 4; ++gate) {
        Index unit = block * LANES;
        float* total = bias_gradient + (number / shape.groups() * 4 + gate) * H + unit;
        Floats more = bias_sums[(number * blocks + block) * 4 + gate];
        store(total, load(total, H - unit) + more, H - unit);
      }
}

}  // namespace

// `gates` arrive as the products with the inputs. With `cells`, they leave activated, for backward.
extern "C" void lstm_forward(Index half, Index size, Index length, Index hidden,
                             const Index* lengths, void* gates, const float* weights,
                             const float* bias, void* cells, void* outputs) {
  Shape shape{size, length, hidden, lengths};
  IN_PRECISION(half, forward, shape, gates, weights, bias, cells, outputs);
}

// Turns `gates` into their gradients and `cells` into the state that each step began with, and adds
// to `bias_gradient`. `incoming` is the gradient of `outputs`.
extern "C" void lstm_backward(Index half, Index size, Index length, Index hidden,
                              const Index* lengths, void* gates, const float* weights, void* cells,
                              const void* outputs, const void* incoming, float* bias_gradient) {
  Shape shape{size, length, hidden, lengths};
  IN_PRECISION(half, backward, shape, gates, weights, cells, outputs, incoming, bias_gradient);
}
