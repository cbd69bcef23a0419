// Self-attention that keeps no L-by-L matrix. With heads as narrow as QANet's, making and reading
// that matrix costs more than its products do.
//
// The lanes always run along positions, BLOCK at a time, so that no sum goes across a vector.
//
// Shapes: B sequences, L positions, N heads, D features of a head.
//   inputs [B, L, 3, N, D]: queries, keys and values    outputs [B, L, N, D]    lengths [B]
//   logs [B, N, L]: of each query's softmax denominator, to base 2
#include <cmath>

#include "products.h"

namespace {

constexpr Index BLOCK = COLUMNS * LANES;

// A number for each pair of a position in a block and a position in the whole text.
struct Pairs {
  struct Row {
    Floats vectors[COLUMNS];
  };
  std::vector<Row> rows;

  explicit Pairs(Index length) : rows(length + ROWS) {}
  Floats& operator()(Index position, int column) { return rows[position].vectors[column]; }
};

// One head's [length, D] numbers, both ways round and padded with zeros.
template <class T>
struct Head {
  const Index length, D, across, down;
  std::vector<T> by_position, by_feature;

  Head(const T* from, Index stride, Index length, Index D)
      : length(length),
        D(D),
        across(D + D % 2),
        down(parts(length, BLOCK) * BLOCK),
        by_position((length + ROWS) * across),
        by_feature((across + ROWS) * down) {
    for (Index at = 0; at < length; ++at) {
      std::copy_n(from + at * stride, D, &by_position[at * across]);
      for (Index d = 0; d < D; ++d) by_feature[d * down + at] = from[at * stride + d];
    }
  }

  // The dot product of each of our positions with each of `other`'s block.
  void against(const Head& other, Index first, Pairs& pairs) const {
    Panels<T> block(1, across, [&](Index, int column, Index d) {
      return load(&other.by_feature[d * down + first + column * LANES], LANES);
    });
    for (Index at = 0; at < length; at += ROWS) {
      Floats sums[ROWS][COLUMNS];
      block.multiply(sums, &by_position[at * across], across, 0);
      std::memcpy(&pairs.rows[at], sums, sizeof sums);
    }
  }

  // For each position of the block, our positions' sum by `weights`, to rows `stride` apart.
  void mix(Pairs& weights, Index first, T* to, Index stride) const {
    Panels<T> block(1, length + length % 2, [&](Index, int column, Index at) {
      return at < length ? weights(at, column) : Floats{};
    });
    for (Index d = 0; d < D; d += ROWS) {
      Floats sums[ROWS][COLUMNS];
      block.multiply(sums, &by_feature[d * down], down, 0);
      T stored[ROWS][BLOCK];
      for (int row = 0; row < ROWS; ++row)
        for (int column = 0; column < COLUMNS; ++column)
          store(stored[row] + column * LANES, sums[row][column], LANES);
      for (Index at = first; at < std::min(length, first + BLOCK); ++at)
        for (int row = 0; row < ROWS; ++row)
          if (d + row < D) to[at * stride + d + row] = stored[row][at - first];
    }
  }
};

template <class T>
void forward(Index B, Index L, Index N, Index D, const Index* lengths, const void* inputs,
             void* outputs, float* all_logs) {
  const Index W = N * D;
  const float sharpness = LOG2_E / std::sqrt(D);
#pragma omp parallel for schedule(dynamic)
  for (Index task = 0; task < B * N; ++task) {
    const Index row = task / N * L, head = task % N * D, length = lengths[task / N];
    const T* x = (const T*)inputs + 3 * row * W + head;
    Head<T> queries(x, 3 * W, length, D), keys(x + W, 3 * W, length, D);
    Head<T> values(x + 2 * W, 3 * W, length, D);
    Pairs weights(length);
    for (Index first = 0; first < length; first += BLOCK) {
      keys.against(queries, first, weights);
      for (int column = 0; column < COLUMNS && first + column * LANES < length; ++column) {
        Floats most = weights(0, column), total{};
        for (Index key = 1; key < length; ++key)
          most = weights(key, column) > most ? weights(key, column) : most;
        for (Index key = 0; key < length; ++key)
          total += weights(key, column) = power_of_two((weights(key, column) - most) * sharpness);
        const Floats share = 1 / total;
        for (Index key = 0; key < length; ++key) weights(key, column) *= share;
        if (!all_logs) continue;
        const Index at = first + column * LANES;
        for (int lane = 0; lane < LANES; ++lane) total[lane] = std::log2(total[lane]);
        store(all_logs + task * L + at, most * sharpness + total, length - at);
      }
      values.mix(weights, first, (T*)outputs + row * W + head, W);
    }
  }
}

template <class T>
void backward(Index B, Index L, Index N, Index D, const Index* lengths, const void* inputs,
              const void* outputs, const float* all_logs, const void* incoming_, void* gradient) {
  const Index W = N * D;
  const float scale = 1 / std::sqrt(D), sharpness = LOG2_E * scale;
#pragma omp parallel for schedule(dynamic)
  for (Index task = 0; task < B * N; ++task) {
    const Index row = task / N * L, head = task % N * D, length = lengths[task / N];
    const T *x = (const T*)inputs + 3 * row * W + head, *y = (const T*)outputs + row * W + head;
    const T* dy = (const T*)incoming_ + row * W + head;
    const float* logs = all_logs + task * L;
    T* dx = (T*)gradient + 3 * row * W + head;
    Head<T> queries(x, 3 * W, length, D), keys(x + W, 3 * W, length, D);
    Head<T> values(x + 2 * W, 3 * W, length, D), incoming(dy, W, length, D);
    std::vector<float> means(length);  // of each query's gradients of its weights
    for (Index at = 0; at < length; ++at)
      for (Index d = 0; d < D; d += LANES)
        means[at] += sum(load(y + at * W + d, D - d) * load(dy + at * W + d, D - d));

    Pairs weights(length), changes(length);
    // From dot products to the weights, and to the gradients of those dot products.
    auto differentiate = [&](Index at, int column, Floats log, Floats mean) {
      weights(at, column) = power_of_two(weights(at, column) * sharpness - log);
      changes(at, column) = weights(at, column) * (changes(at, column) - mean) * scale;
    };
    for (Index first = 0; first < length; first += BLOCK) {
      const int columns = std::min<Index>(COLUMNS, parts(length - first, LANES));
      keys.against(queries, first, weights);
      values.against(incoming, first, changes);
      for (int column = 0; column < columns; ++column) {
        const Index at = first + column * LANES;
        const Floats log = load(logs + at, length - at), mean = load(&means[at], length - at);
        for (Index key = 0; key < length; ++key) differentiate(key, column, log, mean);
      }
      keys.mix(changes, first, dx, 3 * W);

      queries.against(keys, first, weights);
      incoming.against(values, first, changes);
      for (Index query = 0; query < length; ++query)
        for (int column = 0; column < columns; ++column)
          differentiate(query, column, Floats{} + logs[query], Floats{} + means[query]);
      queries.mix(changes, first, dx + W, 3 * W);
      incoming.mix(weights, first, dx + 2 * W, 3 * W);
    }
  }
}

}  // namespace

// Neither writes to the padding's rows. `logs` may be null if no gradient is wanted.
extern "C" void attention_forward(Index half, Index size, Index length, Index heads, Index width,
                                  const Index* lengths, const void* inputs, void* outputs,
                                  float* logs) {
  IN_PRECISION(half, forward, size, length, heads, width, lengths, inputs, outputs, logs);
}

extern "C" void attention_backward(Index half, Index size, Index length, Index heads, Index width,
                                   const Index* lengths, const void* inputs, const void* outputs,
                                   const float* logs, const void* incoming, void* gradient) {
  IN_PRECISION(half, backward, size, length, heads, width, lengths, inputs, outputs, logs, incoming,
               gradient);
}
