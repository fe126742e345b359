# A section for each stage. After an edit, `dvc repro` runs again only what the edit touches.

starter:
  # How many takes to make.
  takes: 800
  seed: 0
  # Of `train_vqvae.max_epochs`, while this library is in use: takes without capture noise are learnt sooner.
  epoch_share: 0.41

normalise:
  # The folder of motion files, absolute or relative to the workspace.
  library: data/starter
  # The rig to train on: a motion file, or `smpl`. By default the library's commonest.
  skeleton: null
  # A YAML file that overrides what is detected of a rig.
  joint_map: null
  # The model's frame rate.
  fps: 20.0
  # Also train on mirrored takes, with left and right swapped in their captions.
  mirror: true

validate:
  # The run stops before training when more of the takes than this are set aside.
  max_bad_share: 0.05

parent:
  # A model to fine-tune: a version, an alias, a models:/ URI or a folder. Its sizes replace those set here.
  model: null

train_vqvae:
  # Optimiser steps.
  steps: 4200
  # A small library stops sooner: after this many passes over it.
  max_epochs: 58
  # However small the library, `max_epochs` leaves this many steps.
  min_steps: 1000
  # Examples in a step.
  batch: 32
  # At its peak, after the warm-up.
  learning_rate: 0.003
  weight_decay: 0.0
  # `muon` makes the updates of weight matrices orthogonal, and leaves the other weights to AdamW.
  optimiser: muon
  # The best checkpoint by validation is chosen among those after this share of the steps.
  best_after: 0.0
  seed: 0
  # `auto` (CUDA when present), `cpu`, `cuda` or `cuda:N`.
  device: auto
  # `auto` takes bfloat16 where the hardware has it.
  precision: auto
  # With a `parent.model`, the learning rate is multiplied by this. 0 keeps the parent's tokeniser as it is.
  fine_tune_rate: 0.1
  # Frames in a training example.
  window: 48
  # Points attend only within their limb segments.
  limb_mask: true
  spatial_layers: 1
  spatial_width: 16
  spatial_heads: 1
  spatial_feed_forward: 32
  # In the last spatial layer only the segments ask, not every point.
  segments_ask: true
  # Of the temporal convolutions.
  width: 256
  # Each shortens time by its factor; their product is the frames in a token.
  strides: [4]
  # Residual blocks after each stride.
  blocks: 2
  dilation_growth: 3
  # Decoded motion is filtered over five frames, which hides the seams between tokens.
  smooth: true
  # Entries in each codebook.
  codes: 512
  code_width: 48
  # Each after the first quantises what those before it left over.
  codebooks: 6
  # The share of examples that are rebuilt from only the first few codebooks.
  codebook_dropout: 0.5
  codebook_decay: 0.99
  commitment_weight: 0.02
  velocity_weight: 0.5
  smooth_l1_beta: 0.5
  # Of the root's turn, velocity and height in the feature loss.
  root_weight: 5.0
  # Of the loss on joint positions after forward kinematics.
  pose_weight: 1.5
  # Of the loss on the root's travel and heading, summed over the window.
  path_weight: 0.3
  # Of the loss on the features' acceleration, without which motion trembles at the rate of the tokens.
  acceleration_weight: 1.0
  # Of the loss on the speed of planted feet.
  planted_weight: 0.0

tokenise:
  # Training takes are tokenised from this many first frames; each gives other indices for the same motion.
  shifts: 4

embed_text:
  # An open_clip architecture and its pretrained tag, such as ViT-B-16-quickgelu/openai.
  encoder: ViT-B-32-quickgelu/openai
  # Each word is encoded as a text of its own, so that its feature is the same in any wording.
  words_alone: true

train_generator:
  # Optimiser steps.
  steps: 3000
  # A small library stops sooner: after this many passes over it.
  max_epochs: 5
  # However small the library, `max_epochs` leaves this many steps.
  min_steps: 1200
  # Examples in a step.
  batch: 32
  # At its peak, after the warm-up.
  learning_rate: 0.004
  weight_decay: 0.1
  # `muon` makes the updates of weight matrices orthogonal, and leaves the other weights to AdamW.
  optimiser: muon
  # On a small library the validation loss rises early, as the model grows sure of itself; its motion gets better.
  best_after: 0.8
  seed: 0
  # `auto` (CUDA when present), `cpu`, `cuda` or `cuda:N`.
  device: auto
  # `auto` takes bfloat16 where the hardware has it.
  precision: auto
  # With a `parent.model`, the learning rate is multiplied by this.
  fine_tune_rate: 0.25
  width: 128
  feed_forward: 384
  # T1: motion tokens ask, the words answer.
  local_layers: 1
  # T2: causal attention over the sentence and T1's output.
  global_layers: 1
  # T3: causal attention before the next index is chosen.
  generative_layers: 2
  heads: 4
  local_heads: 4
  # The longest sequence; longer takes are trained on in windows.
  max_tokens: 49
  # The share of input indices that training replaces at random.
  corruption: 0.15
  # Trained attention layers over the text encoder's features.
  adapter_layers: 1
  # Of a loss on foretelling, from the text alone, which indices each quarter of the motion holds.
  outline_weight: 1.0
  # The share of words that training hides.
  word_dropout: 0.15
  # Training blends each word with an unrelated one by up to this share, as a synonym differs from it.
  word_blur: 0.6
  # Training adds up to this many unrelated words to a caption.
  stray_words: 2
  # Noise on word features in training, in standard deviations of those features.
  word_noise: 0.5
  # The same on the sentence feature, which changes with the wording far more than the words do.
  sentence_noise: 4.0
  # The share of examples trained without text, which guidance needs.
  text_dropout: 0.1
  # The share of examples that are told how long they last.
  duration_share: 0.3
  # Of the head that fills in the further codebooks, where the tokeniser has any.
  residual_width: 160
  residual_blocks: 3
  # That head gives the further codebooks' mean in one pass, and draws their detail in more.
  residual_passes: 6
  # The default weight of classifier-free guidance; 1 is none.
  guidance: 3.0
  temperature: 1.0
  # Sampling skips indices that, before guidance, are less likely than this share of the likeliest.
  min_p: 0.05
  # A prompt whose sentence feature has a lower cosine than this with every caption gets a warning.
  least_likeness: 0.89
  # Hold planted feet still in generated motion.
  lock_feet: true

train_evaluator:
  # Optimiser steps.
  steps: 600
  # A small library stops sooner: after this many passes over it.
  max_epochs: 60
  # However small the library, `max_epochs` leaves this many steps.
  min_steps: 1
  # Pairs in a step; each is the others' counter-example.
  batch: 48
  # At its peak, after the warm-up.
  learning_rate: 0.002
  weight_decay: 0.05
  # `muon` makes the updates of weight matrices orthogonal, and leaves the other weights to AdamW.
  optimiser: adamw
  # The best checkpoint by validation is chosen among those after this share of the steps.
  best_after: 0.0
  seed: 0
  # `auto` (CUDA when present), `cpu`, `cuda` or `cuda:N`.
  device: auto
  # `auto` takes bfloat16 where the hardware has it.
  precision: auto
  # Of the text and motion encoders.
  width: 96
  # The size of the shared space. FID needs more held-out clips than this, and several times as many to be steady.
  embedding: 32

compute:
  # On each machine, for the tokeniser and the generator: one for each GPU. They share out each batch.
  processes: 1
  # For each further machine, a command that runs a program there, such as `ssh gpu2`.
  nodes: []
  # The network interface between the machines, such as eth0. With no `nodes`, it is loopback.
  interface: null
  # The time between checkpoints, which is the most that a killed training loses.
  checkpoint_seconds: 30.0

evaluate:
  # The held-out takes to score. Use `val` while you tune.
  split: test
  # `guo` adds the papers' protocol with the official matcher, for HumanML3D and KIT-ML.
  protocol: default
  # The official matcher's files, absolute or relative to the workspace.
  guo_folder: null
  # How often the `guo` protocol is repeated. The papers use 20.
  guo_repeats: 20
  # At most this many held-out captions are generated from, spread over as many clips as possible.
  max_pairs: 512
  # MModality is measured on this many prompts.
  variety_prompts: 12
  # Motions for each of those prompts.
  variety_seeds: 10
  # Prompts animated in the report, and as many of the worst.
  samples: 4
  # How many takes the report lists as contradicting their captions.
  suspects: 30
  seed: 0
  # `auto` (CUDA when present), `cpu`, `cuda` or `cuda:N`.
  device: auto

gate:
  # The loss of text match (top 1 among 32) that the evidence must rule out.
  top1_margin: 0.08
  # The same for a rise in FID.
  fid_margin: 0.05
  # The same for a rise in foot slide, in leg lengths a second.
  slide_margin: 0.03
  # A floor under the text match of generated motion, and of the real takes. Chance is 0.03.
  least_top1: 0.1
  # A limit on how much more generated feet slide than the real takes' do.
  most_slide: 0.5
  # Of each one-sided bound.
  confidence: 0.95
  # At most this many are generated by each model, from the validation captions.
  motions: 512
  seed: 0

register:
  # The name of the model in MLflow's registry, and of its MLflow experiment.
  name: limbwise
  # The preset that this file started from. A `smoke` model is always promoted, except in a team's registry.
  preset: cpu
  # A team's MLflow server, in place of the workspace's `mlflow.db`. MLFLOW_TRACKING_URI overrides it.
  tracking_uri: null
  # A team's Prefect API, in place of the server that a run starts for itself. PREFECT_API_URL overrides it.
  prefect_url: null
