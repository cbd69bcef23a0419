# With --trials 1 and --confirm, what each of these parts is worth to `fast`.
base: fast
set:
  batch_size: 64
  warmup_steps: 200
vary:
  sentence_features: [true, false]
  sentence_check: [true, false]
  attention_start: [similar, random]
  aligned_embeddings: [true, false]
  question_pointer: [true, false]
  excerpt_share: [0.85, 0]
  optimizer: [muon, adamw]
