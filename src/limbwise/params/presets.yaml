# Each preset's departures from the defaults, which are the `cpu` preset.

smoke:
  starter: {takes: 40}
  train_vqvae: {steps: 40, batch: 8, window: 32, width: 64, blocks: 1, codes: 64, code_width: 16, codebooks: 2}
  tokenise: {shifts: 1}
  train_generator: {steps: 40, batch: 8, width: 64, feed_forward: 128, generative_layers: 1, residual_width: 32}
  train_evaluator: {steps: 20, batch: 16, width: 32, embedding: 8}
  evaluate: {max_pairs: 32, variety_prompts: 2, variety_seeds: 4, samples: 1, suspects: 3}

cpu: {}

gpu:
  train_vqvae:
    steps: 60000
    max_epochs: 2000
    batch: 256
    learning_rate: 0.0005
    window: 64
    spatial_layers: 2
    spatial_width: 64
    spatial_heads: 4
    spatial_feed_forward: 256
    width: 512
    blocks: 4
    dilation_growth: 2
    code_width: 64
  train_generator:
    steps: 60000
    max_epochs: 100
    batch: 128
    learning_rate: 0.0005
    width: 512
    feed_forward: 2048
    global_layers: 3
    generative_layers: 4
    heads: 8
    local_heads: 8
    residual_width: 512
  train_evaluator: {steps: 10000, batch: 128, width: 256, learning_rate: 0.0005}
  compute: {checkpoint_seconds: 300}
  evaluate: {max_pairs: 4096, variety_prompts: 100, variety_seeds: 30}

paper:
  normalise: {mirror: false}
  train_vqvae:
    steps: 300000
    max_epochs: null
    batch: 256
    learning_rate: 0.0002
    weight_decay: 0.0
    optimiser: adamw
    window: 64
    spatial_layers: 2
    spatial_width: 128
    spatial_heads: 4
    spatial_feed_forward: 512
    segments_ask: false
    width: 512
    strides: [2, 2]
    blocks: 3
    dilation_growth: 3
    smooth: false
    codes: 512
    code_width: 512
    codebooks: 1
    codebook_dropout: 0.0
    smooth_l1_beta: 1.0
    root_weight: 1.0
    pose_weight: 0.0
    path_weight: 0.0
    acceleration_weight: 0.0
    planted_weight: 0.0
  tokenise: {shifts: 1}
  embed_text: {words_alone: false}
  train_generator:
    steps: 300000
    max_epochs: null
    batch: 128
    learning_rate: 0.0001
    weight_decay: 0.0
    optimiser: adamw
    width: 1024
    feed_forward: 4096
    local_layers: 2
    global_layers: 9
    generative_layers: 9
    heads: 16
    local_heads: 8
    best_after: 0.0
    corruption: 0.5
    adapter_layers: 0
    outline_weight: 0.0
    word_dropout: 0.0
    word_blur: 0.0
    stray_words: 0
    word_noise: 0.0
    sentence_noise: 0.0
    text_dropout: 0.0
    duration_share: 0.0
    guidance: 1.0
    temperature: 1.0
    min_p: 0.0
    lock_feet: false
  train_evaluator: {steps: 10000, batch: 128, width: 256, learning_rate: 0.0005}
  compute: {checkpoint_seconds: 300}
  evaluate: {max_pairs: 4096, variety_prompts: 100, variety_seeds: 30}
