// Layer normalisation of rows in either precision, with every sum in float32.
//
// Shapes: N rows, D features.   x, y [N, D]    weight, bias [D]    moments [N, 2]
#include "vectors.h"

namespace {

constexpr Index CHUNK = 256;  // rows whose gradients are summed together, whatever the threads

template <class T>
void forward(Index rows, Index D, float epsilon, const void* x_, const float* weight,
             const float* bias, void* y_, float* moments) {
  const Bits lanes = lane_numbers();
#pragma omp parallel for if (rows > CHUNK)
  for (Index row = 0; row < rows; ++row) {
    const T* x = (const T*)x_ + row * D;
    T* y = (T*)y_ + row * D;
    Floats total{}, squares{};
    for (Index d = 0; d < D; d += LANES) total += load(x + d, D - d);
    const float mean = sum(total) / D;
    for (Index d = 0; d < D; d += LANES) {
      Floats centred = lanes < uint32_t(D - d) ? load(x + d, D - d) - mean : Floats{};
      squares += centred * centred;
    }
    const float scale = 1 / __builtin_sqrtf(sum(squares) / D + epsilon);
    for (Index d = 0; d < D; d += LANES) {
      Floats normal = (load(x + d, D - d) - mean) * scale;
      store(y + d, normal * load(weight + d, D - d) + load(bias + d, D - d), D - d);
    }
    moments[2 * row] = mean, moments[2 * row + 1] = scale;
  }
}

template <class T>
void backward(Index rows, Index D, const void* x_, const float* weight, const float* moments,
              const void* dy_, void* dx_, float* gradients) {
  const Index blocks = parts(D, LANES), chunks = parts(rows, CHUNK);
  std::vector<Floats> sums(chunks * 2 * blocks);
#pragma omp parallel for if (chunks > 1)
  for (Index chunk = 0; chunk < chunks; ++chunk)
    for (Index row = chunk * CHUNK; row < std::min(rows, (chunk + 1) * CHUNK); ++row) {
      const T *x = (const T*)x_ + row * D, *dy = (const T*)dy_ + row * D;
      T* dx = (T*)dx_ + row * D;
      const float mean = moments[2 * row], scale = moments[2 * row + 1];
      Floats total{}, along{};
      for (Index block = 0, d = 0; block < blocks; ++block, d += LANES) {
        Floats normal = (load(x + d, D - d) - mean) * scale, incoming = load(dy + d, D - d);
        sums[2 * chunk * blocks + block] += incoming * normal;
        sums[(2 * chunk + 1) * blocks + block] += incoming;
        incoming *= load(weight + d, D - d);
        total += incoming, along += incoming * normal;
      }
      const float shift = sum(total) / D, slope = sum(along) / D;
      for (Index d = 0; d < D; d += LANES) {
        Floats normal = (load(x + d, D - d) - mean) * scale;
        Floats incoming = load(dy + d, D - d) * load(weight + d, D - d);
        store(dx + d, (incoming - shift - normal * slope) * scale, D - d);
      }
    }
  for (Index part = 0; part < 2 * chunks; ++part)
    for (Index block = 0, d = 0; block < blocks; ++block, d += LANES) {
      float* total = gradients + part % 2 * D + d;
      store(total, load(total, D - d) + sums[part * blocks + block], D - d);
    }
}

}  // namespace

// `moments` receives each row's mean and the reciprocal of its deviation.
extern "C" void normalize_forward(Index half, Index rows, Index width, double epsilon,
                                  const void* x, const float* weight, const float* bias, void* y,
                                  float* moments) {
  IN_PRECISION(half, forward, rows, width, epsilon, x, weight, bias, y, moments);
}

// Adds to `gradients` [2, D] those of the weight and of the bias.
extern "C" void normalize_backward(Index half, Index rows, Index width, const void* x,
                                   const float* weight, const float* moments, const void* dy,
                                   void* dx, float* gradients) {
  IN_PRECISION(half, backward, rows, width, x, weight, moments, dy, dx, gradients);
}
