# The space of `make demo`. Its trials are too short to master the data, which leaves room to gain.
base: tiny
finalists: 8
set:
  epochs: 0.25
  batch_size: 16
vary:
  learning_rate: {min: 1e-3, max: 3e-2, log: true}
  convolution: [none, before_attention, after_attention]
  hidden_size: [16, 32]
  span_head: [independent, joint]
