// A convolution of each channel over time, which reads padding as zeros and writes zeros there.
//
// Shapes: B sequences, L positions, D channels, K places in the window, an odd number.
//   x, y [B, L, D]    weights [K, D]    bias [D]    lengths [B]    sums [B, K + 1, D]
#include "vectors.h"

namespace {

template <class T>
void convolve(Index B, Index L, Index D, Index K, const Index* lengths, const void* x_,
              const float* weights, const float* bias, void* y_) {
#pragma omp parallel for
  for (Index row = 0; row < B * L; ++row) {
    const Index at = row % L, length = lengths[row / L];
    const Index from = std::max<Index>(0, K / 2 - at), to = std::min(K, length - at + K / 2);
    for (Index d = 0; d < D; d += LANES) {
      Floats total = bias ? load(bias + d, D - d) : Floats{};
      for (Index k = from; k < to; ++k)
        total += load(weights + k * D + d, D - d) *
                 load((const T*)x_ + (row + k - K / 2) * D + d, D - d);
      store((T*)y_ + row * D + d, at < length ? total : Floats{}, D - d);
    }
  }
}

template <class T>
void correlate(Index B, Index L, Index D, Index K, const Index* lengths, const void* x_,
               const void* dy_, float* sums) {
#pragma omp parallel for collapse(2)
  for (Index b = 0; b < B; ++b)
    for (Index d = 0; d < D; d += LANES) {
      const T *x = (const T*)x_ + b * L * D + d, *dy = (const T*)dy_ + b * L * D + d;
      for (Index k = 0; k <= K; ++k) {
        const Index shift = k < K ? k - K / 2 : 0, stop = lengths[b] - std::max<Index>(0, shift);
        Floats total{};
        for (Index at = std::max<Index>(0, -shift); at < stop; ++at) {
          Floats incoming = load(dy + at * D, D - d);
          total += k < K ? incoming * load(x + (at + shift) * D, D - d) : incoming;
        }
        store(sums + (b * (K + 1) + k) * D + d, total, D - d);
      }
    }
}

}  // namespace

// With the weights reversed and no bias, this also gives the gradient of `x`.
extern "C" void depthwise(Index half, Index size, Index length, Index width, Index kernel,
                          const Index* lengths, const void* x, const float* weights,
                          const float* bias, void* y) {
  IN_PRECISION(half, convolve, size, length, width, kernel, lengths, x, weights, bias, y);
}

// `sums` receives each sequence's gradient of the weights, then of the bias.
extern "C" void depthwise_sums(Index half, Index size, Index length, Index width, Index kernel,
                               const Index* lengths, const void* x, const void* dy, float* sums) {
  IN_PRECISION(half, correlate, size, length, width, kernel, lengths, x, dy, sums);
}
